"""A TCP proxy on loopback that can cut, swallow and slow the connections between workers and a broker."""

import asyncio
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from stream_app.local.broker import HOST, Broker, local_cluster

_READ_BYTES = 256 * 1024


@dataclass(eq=False)
class _Connection:
    ends: tuple[asyncio.StreamWriter, asyncio.StreamWriter]
    swallowed: bool = False

    def abort(self) -> None:
        for end in self.ends:
            end.transport.abort()


class Proxy:
    """Listens at `address` while its block runs, and forwards to `target_port`. Any thread may use it."""

    def __init__(self) -> None:
        self.target_port = 0
        self.delay = 0.0
        """Set this to slow every connection: each read, of 256 KiB at most, is held for so many seconds."""
        self._connections: set[_Connection] = set()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)

    def __enter__(self) -> "Proxy":
        self._thread.start()
        listening = asyncio.start_server(self._serve, HOST, 0)
        self._server = asyncio.run_coroutine_threadsafe(listening, self._loop).result()
        self.address = f"{HOST}:{self._server.sockets[0].getsockname()[1]}"
        return self

    def __exit__(self, *_: object) -> None:
        asyncio.run_coroutine_threadsafe(self._close(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def cut(self) -> None:
        """Close the connections that are open now. New ones work."""
        for connection in self._connections.copy():
            self._loop.call_soon_threadsafe(connection.abort)

    def swallow(self) -> None:
        """Make the connections that are open now half-open: they drop every byte, and pass on no close."""
        for connection in self._connections.copy():
            connection.swallowed = True

    async def _serve(self, from_client: asyncio.StreamReader, to_client: asyncio.StreamWriter) -> None:
        try:
            from_broker, to_broker = await asyncio.open_connection(HOST, self.target_port)
        except OSError:
            to_client.transport.abort()
            return
        self._connections.add(connection := _Connection((to_client, to_broker)))
        await asyncio.gather(
            self._forward(from_client, to_broker, connection),
            self._forward(from_broker, to_client, connection),
        )
        connection.abort()
        self._connections.discard(connection)

    async def _forward(
        self, source: asyncio.StreamReader, sink: asyncio.StreamWriter, connection: _Connection
    ) -> None:
        with suppress(OSError):
            while data := await source.read(_READ_BYTES):
                await asyncio.sleep(self.delay)
                if not connection.swallowed:
                    sink.write(data)
                    await sink.drain()
        if not connection.swallowed:
            sink.close()

    async def _close(self) -> None:
        self._server.close()
        self.delay = 0
        while tasks := asyncio.all_tasks() - {asyncio.current_task()}:
            self.cut()
            await asyncio.wait(tasks, timeout=0.1)


@contextmanager
def proxied_cluster(
    data_dir: Path, nodes: int = 1, properties: Mapping[str, object] = {}
) -> Iterator[tuple[list[Broker], list[Proxy]]]:
    """Brokers, and a proxy for each.

    A client that starts from the proxies' addresses makes all its connections through them. One that starts
    from the brokers' own addresses makes none, and neither do the brokers among themselves.
    """
    with ExitStack() as stack:
        proxies = [stack.enter_context(Proxy()) for _ in range(nodes)]
        cluster = local_cluster(
            data_dir, [0] * nodes, properties=properties, proxies=[p.address for p in proxies]
        )
        brokers = stack.enter_context(cluster)
        for proxy, broker in zip(proxies, brokers, strict=True):
            proxy.target_port = broker.proxied_port
        yield brokers, proxies
