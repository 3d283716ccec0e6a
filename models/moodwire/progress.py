"""How long work tells its caller where it has got to."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with the name of a stage, the steps done, and the steps that the stage has at most."""


def silent(stage: str, done: int, total: int) -> None:
    """Show nothing."""
