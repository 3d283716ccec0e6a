"""/metrics, /healthz and /readyz. They answer from the agents' own loop, so a blocked loop fails a probe."""

import logging
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from aiohttp import web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from moodwire.errors import MoodwireError
from stream_app.settings import Settings
from stream_app.settings.worker import HTTP_HOST, HTTP_PORT
from stream_app.worker.role import Role

log = logging.getLogger("moodwire")


@asynccontextmanager
async def serving(roles: Sequence[Role], settings: Settings) -> AsyncIterator[str]:
    """Serve while the block runs, and give the address."""

    async def metrics(_: web.Request) -> web.Response:
        return web.Response(body=generate_latest(), headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})

    async def healthz(_: web.Request) -> web.Response:
        return _verdict("stalled", [role.name for role in roles if not role.healthy])

    async def readyz(_: web.Request) -> web.Response:
        return _verdict("not ready", [role.name for role in roles if not role.ready])

    application = web.Application()
    application.add_routes(web.get(f"/{page.__name__}", page) for page in (metrics, healthz, readyz))
    runner = web.AppRunner(application, access_log=None, shutdown_timeout=0.5)
    await runner.setup()
    try:
        await _listen(runner, settings)
        yield f"http://{settings[HTTP_HOST]}:{runner.addresses[0][1]}"
    finally:
        await runner.cleanup()


async def _listen(runner: web.AppRunner, settings: Settings) -> None:
    host, port = settings[HTTP_HOST], settings[HTTP_PORT]
    try:
        await web.TCPSite(runner, host, port).start()
    except OSError as error:
        if HTTP_PORT in settings.given:
            raise MoodwireError(f"cannot serve HTTP on {host}:{port}: {error.strerror}") from None
        # A second worker on one machine should start with no settings, as the first did.
        await _listen(runner, settings.replace({HTTP_PORT: 0}))
        log.warning("Port %d is taken, so another serves HTTP. %s chooses it.", port, HTTP_PORT.flag)


def _verdict(problem: str, roles: Sequence[str]) -> web.Response:
    if roles:
        return web.Response(status=503, text=f"{problem}: {', '.join(roles)}\n")
    return web.Response(text="ok\n")
