"""`moodwire worker`."""

import asyncio
import importlib
import logging
import os
import signal
import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import NoReturn

import click

from moodwire.errors import MoodwireError, UsageError
from stream_app.roles import ROLES, RUNNING_ROLES
from stream_app.settings import Settings, all_settings, with_settings
from stream_app.settings.definition import nearest
from stream_app.settings.worker import LOG_FORMAT
from stream_app.terminal import announce_compiling, say
from stream_app.versions.joins import with_erasures_for_joins
from stream_app.worker.logs import configure_logging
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
    settings = settings.replace({RUNNING_ROLES: tuple(names)})
    serve([importlib.import_module(ROLES[name]).build for name in names], settings)


def serve(builders: Sequence[Callable[[Settings], Role]], settings: Settings) -> NoReturn:
    """Run roles for the rest of this process's life."""
    # Building may compile for a while, and a container's first process ignores a signal with no handler.
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))
    configure_logging(settings)
    log, as_text = logging.getLogger("moodwire"), settings[LOG_FORMAT] == "text"
    if as_text:
        announce_compiling()
    status = 1
    builders = [partial(_built, build) for build in builders]
    try:
        asyncio.new_event_loop().run_until_complete(run_roles(builders, settings))
        status = 0
    except MoodwireError as error:
        if as_text:
            say(f"moodwire: {error}")
        else:
            log.error("%s", error)
        status = 2 if isinstance(error, UsageError) else 1
    except Exception:
        log.exception("The worker has failed")
    # An ordinary exit would wait for, or complain of, each client that is still waiting for a broker.
    sys.stderr.flush()
    os._exit(status)


def _built(build: Callable[[Settings], Role], settings: Settings) -> Role:
    return with_erasures_for_joins(build(settings))
