"""A worker whose only role echoes its input, keyed by what precedes any "=", and misbehaves on request.

Run it as `echo_worker.py ROLE`.
"""

import asyncio
import os
import signal
import sys
from pathlib import Path

from moodwire.messages.batch import Results
from stream_app.cli.worker import serve
from stream_app.kafka.public import input_topic, result_topic
from stream_app.settings import load_settings
from stream_app.settings.posts import POSTS_GROUP
from stream_app.worker.role import Role


def echo(batch):
    if b"raise" in batch.values:
        raise ZeroDivisionError
    for value in batch.values:
        # The first worker to see b"freeze PATH" makes that file, and stops with the batch in hand.
        if value.startswith(b"freeze ") and not (mark := Path(value[7:].decode())).exists():
            mark.touch()
            os.kill(os.getpid(), signal.SIGSTOP)
    keys = [value.decode().partition("=")[0] for value in batch.values]
    return Results(keys, batch.values, range(len(batch.values)), [])


def echoing(settings):
    """The commit of a batch that holds b"hold PATH" waits until that file exists."""

    async def until_exists(path):
        while not path.exists():
            await asyncio.sleep(0.05)

    async def hold(results, outbox):
        for key in results.keys:
            if key.startswith("hold "):
                outbox.wait_for(until_exists(Path(key.removeprefix("hold "))))

    role = Role("echo", settings[POSTS_GROUP], settings)
    role.transform(input_topic(settings, "posts"), result_topic(settings, "posts"), echo, [hold])
    return role


def hanging(settings):
    role = Role("hang", settings[POSTS_GROUP], settings)
    role.consume(input_topic(settings, "posts"), lambda fetched, outbox: asyncio.Event().wait())
    return role


if __name__ == "__main__":
    serve([globals()[sys.argv[1]]], load_settings({}, os.environ))
