"""Results as the flat columns of a table, and a pandas or Polars column scored into a data frame."""

import importlib
from collections.abc import Callable, Sequence
from typing import Any

import msgspec

from moodwire.errors import BadRecordError
from moodwire.messages.posts import PostScore

BY_SUBJECT = "by_subject"
"""A field that tables add to a result, with the sentiment toward each subject by its name."""

# Each name in these objects gets a column, with this before it.
_PREFIXES = {"polarity": "", "emotions": "emotion_", "categories": "category_", BY_SUBJECT: "target_"}
# Of each object in these lists, one field is shown.
_SHOWN_FIELDS = {"topics": "name", "keywords": "text", "targets": "sentiment"}
_LEFT_OUT = "time", "updated", "kept", "sentences", "answer"


def column_name(field: str, inner: str = "") -> str | None:
    """The column for a result's field, or for a name within it. None leaves that value out of tables.

    >>> column_name("score"), column_name("emotions", "joy"), column_name("topics", "weight")
    ('score', 'emotion_joy', None)
    """
    if field in _LEFT_OUT or (field in _PREFIXES and not inner):
        return None
    if field in _SHOWN_FIELDS:
        return field if inner in ("", _SHOWN_FIELDS[field]) else None
    return _PREFIXES.get(field, f"{field}_") + inner if inner else field


def scored_frame(column: Any, score: Callable[[list[str]], Sequence[PostScore]]) -> Any:
    """A data frame of the column's own library, with a row for each text. A missing text is an empty one."""
    library = type(column).__module__.partition(".")[0]
    if library not in ("pandas", "polars") or type(column).__name__ != "Series":
        raise BadRecordError(
            f"expected a column of pandas or Polars, such as frame['text'], got {type(column).__name__}"
        )
    missing = column.isna() if library == "pandas" else column.is_null()
    texts = ["" if absent else text for text, absent in zip(column.to_list(), missing.to_list(), strict=True)]
    # One more text is scored and dropped, so that a column with nothing to read has the usual columns too.
    rows = list(map(_flattened, msgspec.to_builtins(score([*texts, "good"]))))
    names = dict.fromkeys(name for row in reversed(rows) for name in row)
    frame = importlib.import_module(library).DataFrame(
        {name: [row.get(name) for row in rows] for name in names}
    )
    return frame.iloc[:-1].set_axis(column.index) if library == "pandas" else frame.head(len(texts))


def _flattened(result: dict[str, Any]) -> dict[str, Any]:
    row: dict[str | None, Any] = {}
    for field, value in result.items():
        if isinstance(value, dict):
            row |= {column_name(field, inner): each for inner, each in value.items()}
        elif isinstance(value, list | tuple):
            row[field] = "; ".join(item[_SHOWN_FIELDS[field]] or "" for item in value)
        else:
            row[column_name(field)] = value
    return {name: value for name, value in row.items() if name}
