"""Settings for a Schema Registry. They are those of Confluent's client, with underscores for its dots."""

from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta

from stream_app.settings.definition import Secret, Setting

_START = "schema_registry_"


def _setting(name: str, kind: Any, help: str, metavar: str = "TEXT") -> Setting[Any]:
    return Setting(_START + name, kind, None, help, metavar)


SCHEMA_REGISTRY_URL: Setting[str | None] = _setting(
    "url",
    Annotated[str, Meta(pattern=r"^https?://\S")],
    "Where the schemas of Avro and Protobuf messages are. Separate several addresses with commas.",
    "URL",
)
RESULT_FORMAT: Setting[str] = Setting(
    "result_format",
    Literal["json", "avro"],
    "json",
    "How the worker writes results: json, or avro with their schemas in the registry.",
    "NAME",
)
TIMEOUT: Setting[float] = Setting(
    _START + "timeout", Annotated[float, Meta(gt=0, le=600)], 10, "How long one request may take.", "SECONDS"
)
PROXY = _setting("proxy", str, "The HTTP proxy through which the registry is reached.", "URL")

USER_INFO = Secret(_START + "basic_auth_user_info", "The registry's login, as USER:PASSWORD.")
USER_INFO_FILE = USER_INFO.file

CA_LOCATION = _setting(
    "ssl_ca_location",
    Path,
    "The PEM file, or hashed folder, of the authorities that sign its certificate.",
    "PATH",
)
CERTIFICATE_LOCATION = _setting(
    "ssl_certificate_location", Path, "Our own certificate for the registry, in PEM, for mutual TLS.", "FILE"
)
KEY_LOCATION = _setting("ssl_key_location", Path, "Its private key, unless the same file holds it.", "FILE")
KEY_PASSWORD = Secret(_START + "ssl_key_password", "The password of that key.")
KEY_PASSWORD_FILE = KEY_PASSWORD.file

BEARER_SOURCE = _setting(
    "bearer_auth_credentials_source",
    Literal["STATIC_TOKEN", "OAUTHBEARER"],
    "Log in to the registry with a bearer token: STATIC_TOKEN or OAUTHBEARER.",
    "NAME",
)
BEARER_TOKEN = Secret(_START + "bearer_auth_token", "The token, for STATIC_TOKEN.")
BEARER_TOKEN_FILE = BEARER_TOKEN.file
BEARER_ISSUER = _setting("bearer_auth_issuer_endpoint_url", str, "Where OAUTHBEARER fetches tokens.", "URL")
BEARER_CLIENT_ID = _setting("bearer_auth_client_id", str, "The client id at that endpoint.")
BEARER_CLIENT_SECRET = Secret(_START + "bearer_auth_client_secret", "That client's secret.")
BEARER_CLIENT_SECRET_FILE = BEARER_CLIENT_SECRET.file
BEARER_SCOPE = _setting("bearer_auth_scope", str, "The scope to ask that endpoint for.")
BEARER_CLUSTER = _setting(
    "bearer_auth_logical_cluster", str, "The registry's cluster id, which a token needs."
)
BEARER_POOL = _setting("bearer_auth_identity_pool_id", str, "The identity pool, in Confluent Cloud.")

CLIENT_SETTINGS: dict[str, Setting[Any]] = {
    setting.name.removeprefix(_START).replace("_", "."): setting
    for setting in (
        *(SCHEMA_REGISTRY_URL, TIMEOUT, PROXY, USER_INFO, CA_LOCATION, CERTIFICATE_LOCATION, KEY_LOCATION),
        *(KEY_PASSWORD, BEARER_SOURCE, BEARER_TOKEN, BEARER_ISSUER, BEARER_CLIENT_ID, BEARER_CLIENT_SECRET),
        *(BEARER_SCOPE, BEARER_CLUSTER, BEARER_POOL),
    )
}
"""Each setting under the name that Confluent's client gives it."""
