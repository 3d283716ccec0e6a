"""Why the brokers cannot be used, in one line. aiokafka only says that it could not bootstrap."""

import asyncio
import ssl
from collections.abc import Mapping
from typing import Any

from aiokafka.conn import collect_hosts, create_conn
from aiokafka.errors import (
    IllegalSaslStateError,
    KafkaConnectionError,
    KafkaError,
    SaslAuthenticationFailed,
    UnsupportedSaslMechanismError,
)
from aiokafka.protocol.metadata import MetadataRequest

from stream_app.kafka.tokens import NoTokenError
from stream_app.settings import security

_ANSWER_SECONDS = 5
_ONLY_FOR_CLIENTS = ("bootstrap_servers", "connections_max_idle_ms")


async def why_unusable(arguments: Mapping[str, Any]) -> str | None:
    """What stands in the way of a client with those arguments, if any broker is there to tell."""
    return next((cause for cause in await _ask_all(arguments) if isinstance(cause, str)), None)


async def any_broker_answers(arguments: Mapping[str, Any]) -> bool:
    """Whether a new connection works. That says nothing of the connections that a client already has."""
    return True in await _ask_all(arguments)


async def _ask_all(arguments: Mapping[str, Any]) -> list[str | bool]:
    options = {name: value for name, value in arguments.items() if name not in _ONLY_FOR_CLIENTS}
    hosts = collect_hosts(arguments["bootstrap_servers"], randomize=False)
    return await asyncio.gather(*(_ask(host, port, options) for host, port, _ in hosts))


async def _ask(host: str, port: int, options: Mapping[str, Any]) -> str | bool:
    """True if the broker answers, False if nothing does, and otherwise what is wrong."""
    protocol, mechanism = options["security_protocol"], options.get("sasl_mechanism")
    try:
        async with asyncio.timeout(_ANSWER_SECONDS):
            connection = await create_conn(host, port, **options)
            try:
                # aiokafka misses the refusal of a token, which shows only in the answer to the next request.
                if not (await connection.send(MetadataRequest([]))).brokers:
                    raise SaslAuthenticationFailed
            finally:
                connection.close()
    except ssl.SSLCertVerificationError as error:
        cause = error.verify_message.rstrip(".")
        return f"its certificate is not accepted: {cause}; see {security.SSL_CA_LOCATION.name}"
    except SaslAuthenticationFailed:
        if not mechanism:
            return f"it wants a login; check {security.SECURITY_PROTOCOL.name} ({protocol})"
        return f"it refused the {mechanism} login"
    except UnsupportedSaslMechanismError:
        return f"it does not offer {mechanism}; check {security.SASL_MECHANISM.name}"
    except NoTokenError as error:
        return str(error.args[0])
    except (ssl.SSLError, ConnectionResetError, KafkaConnectionError, IllegalSaslStateError):
        suspects = [f"{security.SECURITY_PROTOCOL.name} ({protocol})"]
        suspects += [security.SSL_CERTIFICATE_LOCATION.name] * ("SSL" in protocol)
        return f"it hung up; check {' and '.join(suspects)}"
    except (OSError, KafkaError):
        return False
    return True
