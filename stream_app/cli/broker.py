"""`moodwire broker`."""

import click

from stream_app.local.broker import local_broker
from stream_app.local.interrupts import until_interrupted
from stream_app.settings import Settings, with_settings
from stream_app.settings.worker import DATA_DIR
from stream_app.terminal import say


@click.command("broker")
@click.option("--port", type=click.IntRange(0, 65535), default=9092, help="0 takes any free port.")
@with_settings(DATA_DIR)
def command(port: int, settings: Settings) -> None:
    """Run a local Apache Kafka on loopback, and print `ready HOST:PORT` once it serves.

    Its messages are gone when it stops.
    """
    with until_interrupted(), local_broker(settings[DATA_DIR], port, say) as broker:
        print("ready", broker.address, flush=True)
        broker.process.wait()
        raise broker.failure("stopped")
