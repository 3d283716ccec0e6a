"""Faust's usual agent, an event for each message and no model at all: `plain_faust ADDRESS SOURCE SINK`."""

import sys
import tempfile
from typing import Any

import faust


def main(address: str, source: str, sink: str) -> None:
    app = faust.App(
        sink,
        broker=f"kafka://{address}",
        datadir=tempfile.gettempdir(),
        web_enabled=False,
        topic_disable_leader=True,
        stream_recovery_delay=0,
        broker_max_poll_records=1000,
        producer_acks=-1,
        producer_linger=0.1,
        producer_max_batch_size=1_000_000,
    )
    results = app.topic(sink)

    @app.agent(app.topic(source))
    async def copy(posts: faust.StreamT[Any]) -> None:
        async for post in posts:
            await results.send(key=post["id"], value=post)

    faust.Worker(app, loglevel="error", quiet=True).execute_from_commandline()


if __name__ == "__main__":
    main(*sys.argv[1:])
