"""Run the named suites, or all of them, and exit with 1 if a target is missed.

A part of a suite is named by its module or its function, as in `users.service` or `worker.starter`.
"""

import pkgutil
import sys

from benchmarks.figures import require_data

SUITES = (
    "posts",
    "worker",
    "slow_model",
    "users",
    "users.subjects",
    "users.memory",
    "users.sharing",
    "users.speed",
    "users.service.largest_graph",
    "qa",
    "trends",
    "report",
    "training",
    "formats",
    "registry",
    "files",
    "large_files",
    "markup",
)


def main() -> None:
    names = sys.argv[1:] or SUITES
    if unknown := {name.partition(".")[0] for name in names} - set(SUITES):
        sys.exit(f"no such suite: {', '.join(sorted(unknown))}; there are {', '.join(SUITES)}")
    require_data()
    try:
        parts = {name: pkgutil.resolve_name(f"benchmarks.{name}") for name in names}
    except (AttributeError, ValueError) as error:
        sys.exit(f"no such part: {error}")
    missed = 0
    for name, part in parts.items():
        print(f"\n{name}", flush=True)
        for figure in getattr(part, "run", part)():
            print(f"  {figure}", flush=True)
            missed += figure.missed
    sys.exit(f"\ntargets missed: {missed}" if missed else 0)


if __name__ == "__main__":
    main()
