"""Run the named suites, or all of them, and exit with 1 if a target is missed."""

import importlib
import sys

from benchmarks.figures import require_data

SUITES = (
    "posts",
    "worker",
    "slow_model",
    "users",
    "qa",
    "training",
    "formats",
    "registry",
    "files",
    "large_files",
    "markup",
)


def main() -> None:
    names = sys.argv[1:] or SUITES
    if unknown := set(names) - set(SUITES):
        sys.exit(f"no such suite: {', '.join(sorted(unknown))}; there are {', '.join(SUITES)}")
    require_data()
    missed = 0
    for name in names:
        print(f"\n{name}", flush=True)
        for figure in importlib.import_module(f"benchmarks.{name}").run():
            print(f"  {figure}", flush=True)
            missed += figure.missed
    sys.exit(f"\ntargets missed: {missed}" if missed else 0)


if __name__ == "__main__":
    main()
