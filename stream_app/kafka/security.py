"""TLS and SASL: from the settings to aiokafka's arguments."""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from moodwire.errors import UsageError
from stream_app.kafka.tokens import FetchedTokens, GivenTokens, MskTokens
from stream_app.settings import Setting, Settings, security
from stream_app.settings.security import SASL_MECHANISM, SECURITY_PROTOCOL


def security_arguments(settings: Settings) -> dict[str, Any]:
    protocol = settings[SECURITY_PROTOCOL]
    # Whoever names a certificate or a password believes that it is used.
    for setting in settings.given:
        layer = setting.name.partition("_")[0].upper()
        if layer in ("SSL", "SASL") and layer not in protocol:
            needed = "SSL or SASL_SSL" if layer == "SSL" else "SASL_SSL or SASL_PLAINTEXT"
            raise UsageError(f"{setting.name} is set, so {SECURITY_PROTOCOL.name} must be {needed}")
    arguments: dict[str, Any] = {"security_protocol": protocol}
    if "SSL" in protocol:
        arguments["ssl_context"] = _tls(settings)
    if "SASL" in protocol:
        arguments |= _sasl(settings)
    return arguments


def _tls(settings: Settings) -> ssl.SSLContext:
    context = _trusting(security.SSL_CA_LOCATION, settings)
    verify = settings[security.ENABLE_SSL_CERTIFICATE_VERIFICATION]
    context.check_hostname = verify and settings[security.SSL_ENDPOINT_IDENTIFICATION_ALGORITHM] == "https"
    if not verify:
        context.verify_mode = ssl.CERT_NONE
    key = settings[security.SSL_KEY_LOCATION]
    if key or settings[security.SSL_CERTIFICATE_LOCATION]:
        certificate = _needed(security.SSL_CERTIFICATE_LOCATION, settings, security.SSL_KEY_LOCATION.name)
        # With no password at all, OpenSSL would ask for one on the terminal.
        password = security.SSL_KEY_PASSWORD.reveal(settings) or ""
        with _loading(f"the certificate {certificate} with the key in {key or certificate}"):
            context.load_cert_chain(certificate, key, password)
    return context


def _trusting(authorities: Setting[Path | None], settings: Settings) -> ssl.SSLContext:
    path = settings[authorities]
    with _loading(f"{authorities.name} {path}"):
        folder = path if path and path.is_dir() else None
        context = ssl.create_default_context(cafile=None if folder else path, capath=folder)
    # From 3.13, Python also refuses a certificate that lacks an Authority Key Identifier, as Strimzi's do.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context


@contextmanager
def _loading(what: str) -> Iterator[None]:
    try:
        yield
    except ssl.SSLError as error:
        cause = error.reason or "not PEM, or the wrong password"
        raise UsageError(f"cannot load {what}: {cause.lower().replace('_', ' ')}") from None
    except OSError as error:
        raise UsageError(f"cannot load {what}: {error.strerror}") from None


def _sasl(settings: Settings) -> dict[str, Any]:
    mechanism = _needed(SASL_MECHANISM, settings, settings[SECURITY_PROTOCOL])
    if mechanism == "AWS_MSK_IAM":
        return {"sasl_mechanism": "OAUTHBEARER", "sasl_oauth_token_provider": MskTokens(settings)}
    if mechanism == "OAUTHBEARER":
        return {"sasl_mechanism": mechanism, "sasl_oauth_token_provider": _tokens(settings)}
    return {
        "sasl_mechanism": mechanism,
        "sasl_plain_username": _needed(security.SASL_USERNAME, settings, mechanism),
        "sasl_plain_password": security.SASL_PASSWORD.required(settings, mechanism),
    }


def _tokens(settings: Settings) -> GivenTokens:
    endpoint = security.SASL_OAUTHBEARER_TOKEN_ENDPOINT_URL
    if settings[endpoint] is None:
        security.SASL_OAUTHBEARER_TOKEN.required(settings, f"OAUTHBEARER without {endpoint.name}")
        return GivenTokens(settings)
    _needed(security.SASL_OAUTHBEARER_CLIENT_ID, settings, endpoint.name)
    security.SASL_OAUTHBEARER_CLIENT_SECRET.required(settings, endpoint.name)
    return FetchedTokens(settings, _trusting(security.HTTPS_CA_LOCATION, settings))


def _needed(setting: Setting[Any], settings: Settings, by: str) -> Any:
    if not settings[setting]:
        raise UsageError(f"{by} needs the setting {setting.name}")
    return settings[setting]
