"""Serving the report on loopback. It is brought up to date only when a browser asks for it."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable

from aiohttp import web

from moodwire.errors import MoodwireError
from stream_app.report.page import Report, page_of
from stream_app.terminal import say

HOST = "127.0.0.1"
_RELOAD_SECONDS = 30
_PATIENCE_SECONDS = 300
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class ReportServer:
    """`state` gives a value that changes whenever the input does, and `build` then makes the report."""

    def __init__(self, state: Callable[[], Awaitable[Hashable]], build: Callable[[], Report]) -> None:
        self._state, self._build = state, build
        self._lock = asyncio.Lock()
        self._page, self._page_state = b"", object()

    async def run(self, port: int) -> None:
        app = web.Application()
        app.router.add_get("/", self._answer)
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
        await runner.setup()
        try:
            try:
                await web.TCPSite(runner, HOST, port).start()
            except OSError:
                raise MoodwireError(f"cannot listen on {HOST}:{port}; choose another --port") from None
            say(f"The report is at http://{HOST}:{runner.addresses[0][1]}/ until you press Ctrl-C.")
            await asyncio.Event().wait()
        finally:
            await runner.cleanup()

    async def _answer(self, request: web.Request) -> web.Response:
        # A web site can point a name of its own at this machine, and would then be let read the page.
        if request.headers.get("Host", "").lower().partition(":")[0] not in (HOST, "localhost"):
            raise web.HTTPForbidden(text=f"The report is served only as {HOST} or localhost.")
        try:
            async with self._lock:
                if (state := await asyncio.wait_for(self._state(), _PATIENCE_SECONDS)) != self._page_state:
                    report = await asyncio.to_thread(self._build)
                    report.reload_seconds = _RELOAD_SECONDS
                    self._page, self._page_state = page_of(report), state
        except (MoodwireError, OSError) as error:
            words = f"The report cannot be made now: {str(error) or 'Kafka does not answer'}"
            raise web.HTTPServiceUnavailable(text=words, headers={"Refresh": str(_RELOAD_SECONDS)}) from None
        return web.Response(body=self._page, content_type="text/html", charset="utf-8", headers=_HEADERS)
