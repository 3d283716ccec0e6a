"""`moodwire models`."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from datetime import UTC, datetime
from functools import wraps
from pathlib import Path
from typing import Any

import click

from moodwire.errors import MoodwireError, UsageError
from moodwire.storage import Stored
from stream_app.cli import import_model
from stream_app.cli.adapting import report_typos
from stream_app.cli.options import json_option, out_option
from stream_app.model_store.catalogue import DEFAULT, Catalogue, Decision, ModelHistory, Version
from stream_app.model_store.kinds import KINDS, checked_model, default_folder, packed, unpacked
from stream_app.model_store.store import ModelStore, connect_store
from stream_app.settings import Settings, with_settings
from stream_app.settings.kafka import BOOTSTRAP_SERVERS, PREFIX
from stream_app.settings.training import MODELS_KEPT, RETRAIN_TIMEOUT
from stream_app.terminal import announce_compiling, print_json, print_table, say

_DECISIONS_SHOWN = 5
_SECONDS_FOR_A_TRAINER = 60

kinds_argument = click.argument("kind", type=click.Choice(list(KINDS)), required=False)


@click.group("models")
def command() -> None:
    """Manage the models that workers serve.

    A VERSION is a name such as posts-3f9a1c2e; or posts or qa, for the one that serves; or default or
    qa-default, for the workers' own.
    """


command.add_command(import_model.command)


def _subcommand(name: str, *options: Callable[[Any], Any]) -> Callable[[Callable[..., Awaitable[None]]], Any]:
    """Register a coroutine that is given the store, the settings and its own options."""

    def register(work: Callable[..., Awaitable[None]]) -> Any:
        async def connected(settings: Settings, **given: Any) -> None:
            async with connect_store(settings) as store:
                await work(store, settings, **given)

        run = with_settings(BOOTSTRAP_SERVERS, PREFIX)(
            wraps(work)(lambda **given: asyncio.run(connected(**given)))
        )
        for option in reversed(options):
            run = option(run)
        return command.command(name)(run)

    return register


@_subcommand("list", kinds_argument, json_option)
async def list_models(store: ModelStore, settings: Settings, kind: str | None, as_json: bool) -> None:
    """Show the stored versions, which one serves, and what the last trainings decided."""
    catalogue = await store.read()
    histories = {each: catalogue.history(each) for each in ([kind] if kind else KINDS)}
    if as_json:
        print_json(
            {
                each: _described(history, _default(settings, each).version)
                for each, history in histories.items()
            }
        )
        return
    for each, history in histories.items():
        rows = [
            [
                one.name,
                _state(history, one.name),
                one.origin,
                _moment(one.time),
                one.base,
                _moment(one.expires),
            ]
            for one in history.versions
        ]
        own = [_default(settings, each).version, _state(history, DEFAULT), DEFAULT, None, None, None]
        print_table(
            f"{each} models", ["version", "state", "origin", "time", "base", "expires"], [*rows[::-1], own]
        )
        if history.decisions:
            _print_decisions(f"{each} trainings", history.decisions[::-1][:_DECISIONS_SHOWN])


@_subcommand(
    "retrain",
    kinds_argument,
    click.option("--wait/--no-wait", default=True, help="Wait for the decision."),
    json_option,
)
async def retrain(store: ModelStore, settings: Settings, kind: str | None, wait: bool, as_json: bool) -> None:
    """Have a worker retrain now, on the labels sent so far. By default, both kinds."""

    def ask(catalogue: Catalogue) -> dict[str, int]:
        for each in kinds:
            catalogue.history(each).requests += 1
        return {each: catalogue.history(each).requests for each in kinds}

    kinds = [kind] if kind else KINDS
    requests = await store.change(ask)
    say("Asked for a retraining.")
    if not wait:
        return
    decisions = {each: await _decision(store, settings, each, request) for each, request in requests.items()}
    if as_json:
        print_json(decisions)
    for each, decision in {} if as_json else decisions.items():
        _print_decisions(each, [decision])
    if any(decision.report.outcome == "failed" for decision in decisions.values()):
        raise MoodwireError("the training failed, and the workers serve what they did before")


@_subcommand(
    "publish", click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
)
async def publish(store: ModelStore, settings: Settings, folder: Path) -> None:
    """Serve the model in DIR without testing it, and make it the base for retraining."""
    announce_compiling()
    stored = checked_model(Stored.load(folder)).stored
    blob = await store.send(packed(stored))

    def add(catalogue: Catalogue) -> ModelHistory:
        version = Version(stored.version, "published", time.time(), stored.version, blob)
        catalogue.add(stored.kind, version, settings[MODELS_KEPT])
        return catalogue.history(stored.kind)

    history = await store.change(add)
    await store.remove_orphans()
    waits = f"It will serve after `moodwire models unpin`, since {history.serving} is pinned."
    outcome = "Workers now serve it." if history.serving == stored.version else waits
    say(f"Published {stored.version}. {outcome}")


@_subcommand("export", click.argument("version", default="posts"), out_option)
async def export(store: ModelStore, settings: Settings, version: str, out: Path) -> None:
    """Write a version to a folder, for --model. By default, the posts model that serves."""
    catalogue = await store.read()
    kind, name = _named(catalogue, settings, version)
    found = catalogue.history(kind).find(name)
    stored = unpacked(await store.fetch(found)) if found else _default(settings, kind)
    stored.save(out)
    say(f"{stored.version} is in {out}.")


@_subcommand("pin", click.argument("version", default="posts"))
async def pin(store: ModelStore, settings: Settings, version: str) -> None:
    """Serve a version, and retrain no more, until `unpin`. By default, the posts model that serves."""
    kind, name = _named(await store.read(), settings, version)
    await _apply(store, kind, lambda history: history.pin(name))


@_subcommand("unpin", kinds_argument)
async def unpin(store: ModelStore, settings: Settings, kind: str | None) -> None:
    """Release a pin or a rollback: serve the newest version that was not rolled back, and retrain again."""
    catalogue = await store.read()
    pinned = [each for each in ([kind] if kind else KINDS) if catalogue.history(each).pinned]
    for each in pinned:
        await _apply(store, each, ModelHistory.unpin)
    if not pinned:
        say("Nothing is pinned.")


@_subcommand("rollback", click.argument("kind", type=click.Choice(list(KINDS)), default="posts"))
async def rollback(store: ModelStore, settings: Settings, kind: str) -> None:
    """Go back to the version before the one that serves, and pin it. By default, of the posts model."""
    await _apply(store, kind, ModelHistory.roll_back)


async def _apply(store: ModelStore, kind: str, edit: Callable[[ModelHistory], None]) -> None:
    await store.change(lambda catalogue: edit(catalogue.history(kind)))
    history = (await store.read()).history(kind)
    name = f"their own {kind} model" if history.serving == DEFAULT else history.serving
    say(f"Workers now serve {name}{', until `moodwire models unpin`' * history.pinned}.")


def _default(settings: Settings, kind: str) -> Stored:
    return Stored.load(default_folder(settings, kind))


def _named(catalogue: Catalogue, settings: Settings, given: str) -> tuple[str, str]:
    for kind in KINDS:
        history = catalogue.history(kind)
        if given == kind or history.find(given):
            return kind, history.serving if given == kind else given
        if given in (DEFAULT, f"{kind}-{DEFAULT}", _default(settings, kind).version):
            return kind, DEFAULT
    raise UsageError(f"the store has no version {given}; `moodwire models list` shows those it has")


async def _decision(store: ModelStore, settings: Settings, kind: str, request: int) -> Decision:
    busy_at = time.time()
    while (catalogue := await store.read()).history(kind).answered < request:
        runs = [history.running for history in catalogue.histories.values() if history.running]
        if any(time.time() < run.started + settings[RETRAIN_TIMEOUT] for run in runs):
            busy_at = time.time()
        if time.time() > busy_at + _SECONDS_FOR_A_TRAINER:
            raise MoodwireError("no worker with the training role has answered; the request waits for one")
        await asyncio.sleep(0.25)
    return next(each for each in catalogue.history(kind).decisions if each.request >= request)


def _described(history: ModelHistory, default: str) -> dict[str, object]:
    fields = "origin", "time", "base", "replaced", "rolled_back", "expires"
    return {
        "serving": default if history.serving == DEFAULT else history.serving,
        "pinned": history.pinned,
        "default": default,
        "training": bool(history.running),
        "versions": [
            {"version": each.name} | {name: getattr(each, name) for name in fields}
            for each in history.versions
        ],
        "decisions": history.decisions,
    }


def _state(history: ModelHistory, name: str) -> str:
    if name == history.serving:
        return "serving, pinned" if history.pinned else "serving"
    if (version := history.find(name)) and version.rolled_back:
        return "rolled back"
    return "previous" if (serving := history.find(history.serving)) and serving.replaced == name else ""


def _print_decisions(title: str, decisions: Sequence[Decision]) -> None:
    rows = [
        [_moment(each.time), each.report.outcome, each.version, each.report.labels, each.report.reason]
        for each in decisions
    ]
    print_table(title, ["time", "outcome", "version", "labels", "reason"], rows)
    report_typos(decisions[0].report.set_aside)


def _moment(seconds: float | None) -> str | None:
    return None if seconds is None else f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%SZ}"
