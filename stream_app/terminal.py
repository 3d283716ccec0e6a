"""What commands show people: messages, progress bars and tables. Users' text is only ever shown as text.

rich is imported where it is used, since a short `score` would spend a tenth of its time on that.
"""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import msgspec

from moodwire.progress import Progress, silent
from stream_app.printable import printable, printable_json


def say(message: str) -> None:
    """Tell the user something, on stderr."""
    print(printable(message), file=sys.stderr, flush=True)


def announce_compiling() -> None:
    """Say so, once, if a kernel is not in numba's cache and has to be compiled."""
    from numba.core import event

    class Announcer(event.Listener):
        announced = False

        def on_start(self, event: object) -> None:
            if not self.announced:
                self.announced = True
                say("Compiling for this machine, once for each kind of work. It can take half a minute.")

        def on_end(self, event: object) -> None:
            pass

    event.register("numba:compile", Announcer())  # type: ignore[no-untyped-call]


@contextmanager
def progress_bars(wanted: bool = True) -> Iterator[Progress]:
    """A bar for each stage that is reported, if stderr is a terminal. A total of 0 is an unknown one."""
    if not (wanted and sys.stderr.isatty()):
        yield silent
        return
    from rich import progress
    from rich.console import Console

    columns = progress.TextColumn("{task.description}", markup=False), progress.BarColumn()
    figures = progress.TaskProgressColumn(), progress.TimeElapsedColumn()
    bars = progress.Progress(
        *columns, *figures, console=Console(stderr=True), transient=True, redirect_stdout=False
    )
    tasks: dict[str, progress.TaskID] = {}

    def report(stage: str, done: int, total: int) -> None:
        if stage not in tasks:
            tasks[stage] = bars.add_task(printable(stage), total=total or None)
        bars.update(tasks[stage], completed=done)

    with bars:
        yield report


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a table on stdout. Numbers go to the right, floats have three decimals, and None is a dash."""
    from rich import box
    from rich.console import Console
    from rich.table import Table

    body = list(rows)
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for place, name in enumerate(header):
        words = any(isinstance(row[place], str) for row in body)
        table.add_column(printable(name), justify="left" if words else "right", overflow="fold")
    for row in body:
        table.add_row(*map(_cell, row))
    width = None if sys.stdout.isatty() else 10_000
    console = Console(markup=False, emoji=False, highlight=False, width=width)
    if title:
        console.print(printable(title), style="bold")
    console.print(table, "")


def print_json(value: object) -> None:
    """Print one line of JSON on stdout."""
    sys.stdout.buffer.write(printable_json(msgspec.json.encode(value)) + b"\n")


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.3f}"
    if isinstance(value, int):
        return f"{value:,}"
    return "-" if value is None else printable(str(value))
