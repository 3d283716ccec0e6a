"""What each reader of a type of file gives."""

from collections.abc import Sequence
from typing import NamedTuple

from moodwire.errors import MoodwireError

WRONG_ENCODING = "these bytes do not fit the encoding; name the right one, as in --encoding cp1252"


class Chunk(NamedTuple):
    """Some of a file's records as JSON, with the line on which each starts. A table's has its cells too."""

    values: list[bytes]
    lines: Sequence[int]
    header: Sequence[str] = ()
    cells: Sequence[Sequence[str]] = ()


class UnreadableFileError(MoodwireError):
    """The rest of a file cannot be read. Other files are not affected."""
