"""A worker whose only role echoes its input, keyed by what precedes any "=", and misbehaves on request.

Run it as `echo_worker.py ROLE...`.
"""

import asyncio
import os
import signal
import sys
import time
from pathlib import Path

from moodwire.messages.batch import Refusal, Results
from stream_app.cli.worker import serve
from stream_app.kafka.public import input_topic, result_topic
from stream_app.kafka.sending import Messages
from stream_app.kafka.topics import KafkaTopic
from stream_app.settings import load_settings
from stream_app.settings.posts import POSTS_GROUP
from stream_app.settings.qa import QA_GROUP
from stream_app.worker.role import Role


def echo(batch):
    if b"raise" in batch.values:
        raise ZeroDivisionError
    if all(value == b"bad" for value in batch.values):
        return Results([], [], [], [Refusal(place, "it is bad") for place in range(len(batch.values))])
    time.sleep(0.002 * sum(value.startswith(b"slow") for value in batch.values))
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


def second(settings):
    role = Role("second", settings[QA_GROUP], settings)
    role.transform(input_topic(settings, "qa"), result_topic(settings, "qa"), echo)
    return role


def measuring(settings):
    """Answers each message with its length."""

    def measure(batch):
        lengths = [b"%d" % len(value) for value in batch.values]
        return Results(["length"] * len(lengths), lengths, range(len(lengths)), [])

    role = Role("measure", settings[POSTS_GROUP], settings)
    role.transform(input_topic(settings, "posts"), result_topic(settings, "posts"), measure)
    return role


def keeping(settings):
    """Copies each message to the compacted Kafka topic `kept`."""
    role = Role("keep", settings[POSTS_GROUP], settings)
    kept = role.uses(KafkaTopic(f"{settings[POSTS_GROUP].removesuffix('.posts')}.kept", 1, compacted=True))
    role.consume(
        input_topic(settings, "posts"),
        lambda fetched, outbox: outbox.send(kept, Messages(fetched.keys, fetched.values)),
    )
    return role


def stuck_in_recovery(settings):
    role = Role("stuck", settings[POSTS_GROUP], settings)
    source = input_topic(settings, "posts")
    role.for_each_partition(source, "its table", lambda partition: asyncio.Event().wait(), delays_ready=True)
    return role


def undeliverable(settings):
    """Sends 1.5 MB for each batch, as if it could not learn the broker's limit on a request."""
    role = Role("undeliverable", settings[POSTS_GROUP], settings)
    sink = role.uses(result_topic(settings, "posts"))
    role.sender.room = lambda topic: 2_000_000
    message = Messages([b"key"], [b"x" * 1_500_000])
    role.consume(input_topic(settings, "posts"), lambda fetched, outbox: outbox.send(sink, message))
    return role


def hanging(settings):
    role = Role("hang", settings[POSTS_GROUP], settings)
    role.consume(input_topic(settings, "posts"), lambda fetched, outbox: asyncio.Event().wait())
    return role


if __name__ == "__main__":
    serve([globals()[name] for name in sys.argv[1:]], load_settings({}, os.environ))
