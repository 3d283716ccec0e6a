"""How much memory the user-link table may take in this worker."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

from stream_app.roles import RUNNING_ROLES
from stream_app.settings import Settings
from stream_app.settings.users import USERS_MEMORY_MB

MB = 10**6

# What is left for the process itself, the posts role's models, a training's child process, and trends.
_FOR_THE_PROCESS = 400 * MB
_FOR_OTHER_ROLES = {"posts": 800 * MB, "training": 1100 * MB, "trends": 1000 * MB}
# The table overshoots between two reruns and copies arrays as it grows, so its peak is up to 50% higher.
_SHARE_OF_THE_REST = 0.6
_LEAST_SHARE = 0.15


def table_memory(settings: Settings) -> float:
    """In bytes: the setting, or else what the worker's other roles leave."""
    if given := settings[USERS_MEMORY_MB]:
        return given * MB
    limit = memory_limit()
    reserved = _FOR_THE_PROCESS + sum(_FOR_OTHER_ROLES.get(role, 0) for role in settings[RUNNING_ROLES])
    return max(_SHARE_OF_THE_REST * (limit - reserved), _LEAST_SHARE * limit)


def memory_limit(root: Path = Path("/")) -> int:
    """In bytes: the tightest limit on this process's control groups, or the machine's memory."""
    machine = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    limits = [machine]
    for file in limit_files(root):
        with suppress(OSError, ValueError):  # The file may be missing, or say "max".
            limits.append(int(file.read_text()))
    return min(limits)


def limit_files(root: Path) -> Iterator[Path]:
    """Where the limits of the process's control group may be, and those of every group above it."""
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            group = PurePosixPath(path.lstrip("/"))
            for folder in (group, *group.parents):
                if not controllers:  # cgroup v2
                    yield root / "sys/fs/cgroup" / folder / "memory.max"
                elif "memory" in controllers.split(","):
                    yield root / "sys/fs/cgroup/memory" / folder / "memory.limit_in_bytes"
