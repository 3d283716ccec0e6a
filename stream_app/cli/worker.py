"""`moodwire worker`."""

import asyncio
import importlib
import logging
import os
import sys
from collections.abc import Callable, Sequence
from typing import NoReturn

import click

from moodwire.errors import MoodwireError, UsageError
from stream_app.cli.terminal import announce_compiling, say
from stream_app.roles import ROLES
from stream_app.settings import Settings, all_settings, with_settings
from stream_app.settings.definition import nearest
from stream_app.settings.worker import LOG_LEVEL
from stream_app.worker.role import Role
from stream_app.worker.running import run_roles


@click.command("worker")
@click.option("--only", metavar="ROLE,...", default=",".join(ROLES), help="The roles to run.")
@with_settings(*all_settings().values())
def command(only: str, settings: Settings) -> None:
    """Serve from Kafka to Kafka until SIGTERM or Ctrl-C. Start more workers to share the load."""
    names = list(dict.fromkeys(name.strip() for name in only.split(",")))
    for name in names:
        if name not in ROLES:
            raise UsageError(f"--only: {name!r} is not a role. {nearest(name, ROLES)}")
    serve([importlib.import_module(f"stream_app.roles.{name}").build for name in names], settings)


def serve(builders: Sequence[Callable[[Settings], Role]], settings: Settings) -> NoReturn:
    """Run roles for the rest of this process's life."""
    configure_logging(settings[LOG_LEVEL])
    announce_compiling()
    status = 1
    try:
        asyncio.new_event_loop().run_until_complete(run_roles(builders, settings))
        status = 0
    except MoodwireError as error:
        say(f"moodwire: {error}")
        status = 2 if isinstance(error, UsageError) else 1
    except Exception:
        logging.getLogger("moodwire").exception("The worker has failed")
    # An ordinary exit would wait for, or complain of, each client that is still waiting for a broker.
    sys.stderr.flush()
    os._exit(status)


def configure_logging(level: str) -> None:
    """Faust and aiokafka log a traceback for each retry, so they are heard only when debugging."""
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", level=logging.ERROR)
    logging.getLogger("moodwire").setLevel(level.upper())
    for library in ("aiokafka", "faust", "mode", "stream_app.kafka.private"):
        logging.getLogger(library).setLevel(logging.INFO if level == "debug" else logging.CRITICAL + 1)
