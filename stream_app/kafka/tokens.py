"""Bearer tokens for SASL OAUTHBEARER. aiokafka asks for one at each new connection."""

import asyncio
import base64
import re
import ssl
import time
from typing import Any
from urllib.parse import quote_plus, urlsplit

import msgspec
from aiokafka.abc import AbstractTokenProvider
from aiokafka.errors import KafkaConnectionError

from moodwire.errors import UsageError
from stream_app.settings import Settings, security
from stream_app.settings.kafka import BOOTSTRAP_SERVERS

_FETCH_SECONDS = 10
_SHARE_OF_LIFETIME = 0.75
_MSK_REGION = re.compile(r"\.kafka(?:-serverless)?\.([a-z0-9-]+)\.amazonaws\.com")


class NoTokenError(KafkaConnectionError):  # type: ignore[misc]
    """aiokafka tries again after its own errors, and any other would end its background tasks."""


class GivenTokens(AbstractTokenProvider):  # type: ignore[misc]
    """The token in the settings. Its file is read each time, so something else may renew it."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    async def token(self) -> str:
        try:
            return await self._token()
        except UsageError as error:
            raise NoTokenError(str(error)) from None

    def extensions(self) -> dict[str, str]:
        pairs = (each.partition("=") for each in self._settings[security.SASL_OAUTHBEARER_EXTENSIONS])
        return {key: value for key, _, value in pairs}

    async def _token(self) -> str:
        return security.SASL_OAUTHBEARER_TOKEN.required(self._settings, "OAUTHBEARER")


class MskTokens(GivenTokens):
    """Tokens for Amazon MSK's IAM login. AWS's own library finds the credentials and signs with them."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        try:
            from aws_msk_iam_sasl_signer.MSKAuthTokenProvider import generate_auth_token
        except ImportError:
            raise UsageError("AWS_MSK_IAM needs the aws extra: pip install '.[aws]' in a checkout") from None
        found = _MSK_REGION.search(settings[BOOTSTRAP_SERVERS][0])
        self._sign, self._region = (
            generate_auth_token,
            settings[security.SASL_AWS_REGION] or (found and found[1]),
        )
        if not self._region:
            raise UsageError(f"AWS_MSK_IAM needs the setting {security.SASL_AWS_REGION.name}")

    async def _token(self) -> str:
        try:
            return str((await asyncio.to_thread(self._sign, self._region))[0])
        except AttributeError:  # This is how the signer fails when there are none.
            raise NoTokenError("no AWS credentials were found") from None
        except Exception as error:  # Each source of credentials has errors of its own.
            raise NoTokenError(f"cannot sign the AWS login: {error}") from None


class _Grant(msgspec.Struct):
    access_token: str
    expires_in: float = 0


class FetchedTokens(GivenTokens):
    """Tokens by OAuth 2's client credentials grant (RFC 6749, section 4.4)."""

    def __init__(self, settings: Settings, tls: ssl.SSLContext) -> None:
        super().__init__(settings)
        self._url, self._tls = settings[security.SASL_OAUTHBEARER_TOKEN_ENDPOINT_URL] or "", tls
        self._held, self._renew_at = "", 0.0
        parts = urlsplit(self._url)
        if parts.scheme != "https" and parts.hostname not in ("localhost", "127.0.0.1", "::1"):
            raise UsageError(f"the client secret would go to {self._url} in the clear; use https")

    async def _token(self) -> str:
        if (now := time.time()) >= self._renew_at:
            grant = await self._fetch()
            self._held, self._renew_at = grant.access_token, now + _SHARE_OF_LIFETIME * grant.expires_in
        return self._held

    async def _fetch(self) -> _Grant:
        import aiohttp  # Here, or `send` and `tail` would wait for it too.

        form = {"grant_type": "client_credentials"}
        if scope := self._settings[security.SASL_OAUTHBEARER_SCOPE]:
            form["scope"] = scope
        client = self._settings[security.SASL_OAUTHBEARER_CLIENT_ID] or ""
        secret = security.SASL_OAUTHBEARER_CLIENT_SECRET.required(self._settings, "OAUTHBEARER")
        basic = base64.b64encode(f"{quote_plus(client)}:{quote_plus(secret)}".encode()).decode()
        options: dict[str, Any] = {
            "headers": {"Authorization": f"Basic {basic}"},
            "ssl": self._tls,
            "allow_redirects": False,
        }
        try:
            async with (
                aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(_FETCH_SECONDS)) as session,
                session.post(self._url, data=form, **options) as response,
            ):
                if response.status == 200:
                    return msgspec.json.decode(await response.read(), type=_Grant, strict=False)
                cause = f"it answered {response.status}"
        except (aiohttp.ClientError, TimeoutError, msgspec.DecodeError) as error:
            cause = str(error) or "it timed out"
        raise NoTokenError(f"no token from {self._url}: {cause}")
