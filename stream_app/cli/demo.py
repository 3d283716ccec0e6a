"""`moodwire demo`."""

import asyncio
import re
from collections.abc import Iterator
from contextlib import contextmanager
from subprocess import DEVNULL, PIPE

import click

from moodwire.errors import MoodwireError
from moodwire.messages.posts import Post
from stream_app.cli.file_options import reading_options, refuse_reading_options
from stream_app.demo.runner import DemoRunner
from stream_app.demo.traffic import every_scene
from stream_app.files.inputs import FileOptions, Inputs
from stream_app.local.broker import HOST, local_broker
from stream_app.local.interrupts import until_interrupted
from stream_app.local.tether import tethered
from stream_app.local.worker import MOODWIRE, local_worker, without_settings
from stream_app.settings import Settings, load_settings, with_settings
from stream_app.settings.kafka import BOOTSTRAP_SERVERS
from stream_app.settings.posts import POSTS_MODEL
from stream_app.settings.worker import DATA_DIR
from stream_app.terminal import say


@click.command("demo")
@click.argument("file", required=False, type=click.Path(exists=True, dir_okay=False))
@reading_options(Post)
@click.option("--seconds", type=click.FloatRange(0), metavar="N", help="Stop after showing for this long.")
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="Kafka's port; 0 takes any free one.")
@click.option("--http-port", type=click.IntRange(0, 65535), default=0, help="Likewise, that of the metrics.")
@with_settings(POSTS_MODEL, DATA_DIR)
def command(
    file: str | None,
    reading: FileOptions,
    seconds: float | None,
    port: int,
    http_port: int,
    settings: Settings,
) -> None:
    """Run a local Kafka and a worker, feed them sample traffic or the posts in FILE, and show the results.

    It touches no other broker, whatever the settings say, and leaves nothing running.
    """
    if not file:
        refuse_reading_options("says how to read FILE, and none is given")
    scenes = [scene for scene in every_scene() if scene.with_file or not file]
    inputs = Inputs([file], reading, again=True) if file else None
    say("Starting Apache Kafka.")
    with until_interrupted(), local_broker(settings[DATA_DIR], port, say) as broker:
        environment = {BOOTSTRAP_SERVERS.variable: broker.address}
        environment[POSTS_MODEL.variable] = settings[POSTS_MODEL]
        for scene in scenes:
            environment.update(scene.worker_settings)
        say(f"Kafka is at {broker.address}. Starting a worker, which compiles for a while the first time.")
        with local_worker(environment, port=http_port) as worker:
            worker.wait_until_ready()
            say(f"Its metrics are at http://{HOST}:{worker.port}/metrics.")
            with _served_report(broker.address) as address:
                say(f"The report is at {address}")
                runner = DemoRunner(scenes, worker, load_settings({}, environment))
                asyncio.run(runner.run(inputs, seconds))
    if inputs:
        inputs.finish()


@contextmanager
def _served_report(broker: str) -> Iterator[str]:
    """The report's address. It has a process of its own, so that making a page does not hold up the demo."""
    command = *MOODWIRE, "report", "--serve", "--period=1m", "--port=0", BOOTSTRAP_SERVERS.flag, broker
    with tethered(command, env=without_settings(), stdout=DEVNULL, stderr=PIPE) as server:
        line = b""
        for line in server.stderr or ():
            if address := re.search(r"http://\S+/", line.decode()):
                yield address[0]
                return
        raise MoodwireError(f"the report's server stopped: {line.decode().strip()}")
