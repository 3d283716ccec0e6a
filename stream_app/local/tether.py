"""Child processes and scratch folders that cannot outlive this process, even if it is killed."""

import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any


@contextmanager
def tethered(command: Sequence[str | Path], **options: Any) -> Iterator["subprocess.Popen[bytes]"]:
    """Run a command until the block ends, then kill it. Ctrl-C reaches only this process."""
    with (
        subprocess.Popen(command, stdin=subprocess.DEVNULL, start_new_session=True, **options) as child,
        _if_we_die('kill -KILL "$0"', str(child.pid)),
    ):
        try:
            yield child
        finally:
            child.kill()
            child.wait()


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A temporary folder that is removed when the block ends."""
    folder = tempfile.TemporaryDirectory(prefix="moodwire-")
    # The pause lets the processes that write there be killed first.
    with _if_we_die('sleep 1; rm -rf "$0"', folder.name), folder:
        yield Path(folder.name)


@contextmanager
def _if_we_die(script: str, argument: str) -> Iterator[None]:
    """A shell waits on a pipe from us, which the kernel closes however we end. A line calls it off."""
    command = ["sh", "-c", f"read -r _ || {{ {script}; }}", argument]
    quiet: dict[str, Any] = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    shell = subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True, **quiet)
    try:
        yield
    finally:
        shell.communicate(b"\n")
