"""Settings for TLS and SASL. They are librdkafka's, with underscores for its dots."""

from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta

from stream_app.settings.definition import Secret, Setting

Url = Annotated[str, Meta(pattern=r"^https?://[^\s@]+\Z")]
Extension = Annotated[str, Meta(pattern=r"^[A-Za-z]+=[!-~]+\Z")]


def _file(name: str, help: str) -> Setting[Path | None]:
    return Setting(name, Path, None, help, "FILE")


SECURITY_PROTOCOL: Setting[str] = Setting(
    "security_protocol",
    Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"],
    "PLAINTEXT",
    "How to talk to the brokers: PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL.",
    "NAME",
)

SSL_CA_LOCATION: Setting[Path | None] = Setting(
    "ssl_ca_location",
    Path,
    None,
    "The PEM file, or hashed folder, of the authorities that sign the brokers' certificates.",
    "PATH",
    default_in_words="the system's",
)
SSL_CERTIFICATE_LOCATION = _file("ssl_certificate_location", "Our own certificate, in PEM, for mutual TLS.")
SSL_KEY_LOCATION = _file("ssl_key_location", "Its private key, in PEM, unless the same file holds it.")
SSL_KEY_PASSWORD = Secret("ssl_key_password", "The password of that key.")
SSL_KEY_PASSWORD_FILE = SSL_KEY_PASSWORD.file
SSL_ENDPOINT_IDENTIFICATION_ALGORITHM: Setting[str] = Setting(
    "ssl_endpoint_identification_algorithm",
    Literal["https", "none"],
    "https",
    "https checks that a broker's certificate names its host; none does not.",
    "NAME",
)
ENABLE_SSL_CERTIFICATE_VERIFICATION: Setting[bool] = Setting(
    "enable_ssl_certificate_verification", bool, True, "Check the brokers' certificates."
)

SASL_MECHANISM: Setting[str | None] = Setting(
    "sasl_mechanism",
    Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER", "AWS_MSK_IAM"],
    None,
    "How to log in: PLAIN, SCRAM-SHA-256, SCRAM-SHA-512, OAUTHBEARER or AWS_MSK_IAM.",
    "NAME",
)
SASL_USERNAME: Setting[str | None] = Setting("sasl_username", str, None, "The user, for PLAIN and SCRAM.")
SASL_PASSWORD = Secret("sasl_password", "The password, for PLAIN and SCRAM.")
SASL_PASSWORD_FILE = SASL_PASSWORD.file

SASL_AWS_REGION: Setting[str | None] = Setting(
    "sasl_aws_region",
    Annotated[str, Meta(pattern=r"^[a-z0-9-]+\Z")],
    None,
    "The region of the cluster, for AWS_MSK_IAM.",
    "NAME",
    default_in_words="that in the first broker's name",
)

SASL_OAUTHBEARER_TOKEN = Secret("sasl_oauthbearer_token", "A bearer token that something else has fetched.")
SASL_OAUTHBEARER_TOKEN_FILE = SASL_OAUTHBEARER_TOKEN.file
SASL_OAUTHBEARER_TOKEN_ENDPOINT_URL: Setting[str | None] = Setting(
    "sasl_oauthbearer_token_endpoint_url",
    Url,
    None,
    "Where to fetch tokens with a client id and secret.",
    "URL",
)
SASL_OAUTHBEARER_CLIENT_ID: Setting[str | None] = Setting(
    "sasl_oauthbearer_client_id", str, None, "The client id at the token endpoint."
)
SASL_OAUTHBEARER_CLIENT_SECRET = Secret("sasl_oauthbearer_client_secret", "That client's secret.")
SASL_OAUTHBEARER_CLIENT_SECRET_FILE = SASL_OAUTHBEARER_CLIENT_SECRET.file
SASL_OAUTHBEARER_SCOPE: Setting[str | None] = Setting(
    "sasl_oauthbearer_scope", str, None, "The scope to ask the token endpoint for."
)
SASL_OAUTHBEARER_EXTENSIONS: Setting[tuple[str, ...]] = Setting(
    "sasl_oauthbearer_extensions",
    tuple[Extension, ...],
    (),
    "SASL extensions to send with the token, separated by commas.",
    "KEY=VALUE",
)
HTTPS_CA_LOCATION: Setting[Path | None] = Setting(
    "https_ca_location",
    Path,
    None,
    "The PEM file, or hashed folder, of the authorities that sign the token endpoint's certificate.",
    "PATH",
    default_in_words="the system's",
)
