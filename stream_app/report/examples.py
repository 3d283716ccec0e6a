"""The posts that the page shows behind each figure. They are a sample, so that the page stays small."""

from collections.abc import Iterable

import msgspec
import numpy as np

from moodwire.numerics.kernels import Longs
from moodwire.trends.events import name_hashes
from stream_app.printable import printable
from stream_app.report.columns import PostColumns

_ROOM = 6_000_000
# The posts behind each figure and the characters of each. The first pair that fits in the room is used.
_SIZES = (20, 600), (10, 600), (10, 300), (5, 300), (3, 300), (2, 200), (1, 140), (1, 30)
_NAME_LENGTH = 60

ShownPost = tuple[str, str | None, float | None, str | None, str]
"""A post's id, user, time, sentiment and text."""


class ExamplePosts:
    """Hands out lists of rows, which `finish` turns into places in the page's list of posts."""

    def __init__(self, columns: PostColumns) -> None:
        self._columns = columns
        self._lists: list[list[int]] = []

    def of(self, rows: Longs) -> list[int]:
        self._lists.append(rows[: _SIZES[0][0]].tolist())
        return self._lists[-1]

    def with_ids(self, ids: Iterable[str]) -> list[int]:
        return self.of(np.searchsorted(self._columns.keys, name_hashes(list(ids))))

    def finish(self) -> list[ShownPost]:
        for count, length in _SIZES:
            rows = sorted({row for each in self._lists for row in each[:count]})
            shown = [self._shown(row, length) for row in rows]
            if len(script_json(shown)) <= _ROOM:
                break
        places = {row: place for place, row in enumerate(rows)}
        for each in self._lists:
            each[:] = [places[row] for row in each[:count]]
        return shown

    def _shown(self, row: int, length: int) -> ShownPost:
        post = self._columns.posts[row]
        sentiment = post.outcome.sentiment if post.outcome else None
        return (
            shortened(post.id),
            post.user and shortened(post.user),
            post.time,
            sentiment,
            shortened(post.text, length),
        )


def shortened(text: str, length: int = _NAME_LENGTH) -> str:
    """Users' text on one line, with no mark that would reorder what stands around it."""
    return printable(text if len(text) <= length else text[: length - 1] + "…")


def script_json(value: object) -> bytes:
    """JSON that cannot end the script element which holds it."""
    return msgspec.json.encode(value).replace(b"<", rb"\u003c")
