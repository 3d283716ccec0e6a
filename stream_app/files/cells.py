"""A table's cells, which are all text, as the values of a message's fields."""

import re
from collections.abc import Callable, Sequence
from datetime import date, time
from typing import Any

import msgspec

from moodwire.errors import BadRecordError
from moodwire.ingest.definition import InputKind

Convert = Callable[[str], Any]

# How databases, R, pandas and Excel write a missing value.
_MISSING = frozenset(["", "NULL", "null", "\\N", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "None"])
_TRUTHS = dict.fromkeys(["true", "t", "yes", "y", "1"], True) | dict.fromkeys(["false", "f", "no", "n", "0"])
_is_rounded = re.compile(r"\d([.,]\d+)?[eE]\+\d+").fullmatch
_is_serial_date = re.compile(r"[2-7]\d{4}([.,]\d+)?").fullmatch
_encode = msgspec.json.Encoder(enc_hook=str, decimal_format="number").encode
_split_names = re.compile(r"[,;|]").split


def converter(kind: InputKind, field: str, time_format: str | None) -> Convert | None:
    """How to read a field's cells. None takes them as they are."""
    if field in ("text", "answer", "question"):
        # An empty post is still a post, but a label is told by which of its texts it has.
        return _text if kind == "labels" or field == "question" else None
    if field in ("time", "updated"):
        return _word if time_format else _time
    return _CONVERTERS.get(field, _word)


def needs_no_converting(cells: Sequence[str], convert: Convert) -> bool:
    """Whether a whole column of ids or names can be taken as it is, which saves a call for each cell."""
    if convert not in (_id, _word) or not _MISSING.isdisjoint(cells):
        return False
    joined = "".join(cells)
    return joined.isprintable() and not (" " in joined or "+" in joined or ".0" in joined)


def as_text(value: Any) -> str:
    """A value from a workbook or a Parquet file, as a cell of CSV would hold it."""
    if value is None or value != value:
        return ""
    if isinstance(value, bytes):
        return value.decode(errors="surrogateescape")
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, float) and value.is_integer():
        # A float that is this large has lost digits, and its exponent gets it refused as an id.
        return str(int(value)) if abs(value) <= 2**53 else f"{value:.15e}"
    return _encode(value).decode() if isinstance(value, list | dict | bool) else str(value)


def _text(cell: str) -> str | None:
    return cell or None


def _word(cell: str) -> str | None:
    return None if (word := cell.strip()) in _MISSING else word


def _id(cell: str) -> str | None:
    if "+" in cell and _is_rounded(cell.strip()):
        raise BadRecordError(
            "a spreadsheet has rounded this number; format the column as text, and export it again"
        )
    # pandas writes the integers of a column that has gaps as 12.0.
    word = _word(cell)
    return word[:-2] if word and word.endswith(".0") and word[:-2].isdecimal() else word


def _time(cell: str) -> str | None:
    given = _id(cell)
    if given and given[4:5] != "-" and _is_serial_date(given):
        raise BadRecordError(
            "this is a spreadsheet's count of days; format the column as yyyy-mm-dd hh:mm:ss"
        )
    return given


def _truth(cell: str) -> bool | None:
    try:
        return _TRUTHS[(_word(cell) or "false").lower()]
    except KeyError:
        raise BadRecordError("neither true nor false") from None


def _markup(cell: str) -> str | None:
    return _word(cell.lower())


def _json(cell: str) -> Any:
    """A cell that is no JSON stays text, and is refused only by what needs that field."""
    try:
        return (word := _word(cell)) and msgspec.json.decode(word)
    except (ValueError, RecursionError):
        return cell


def _names(cell: str) -> Any:
    """JSON, or names with commas, semicolons or bars between them, as in Python's own `['a', 'b']`.

    >>> _names("joy; fear"), _names("['joy', 'fear']"), _names('{"joy": 3}')
    (['joy', 'fear'], ['joy', 'fear'], {'joy': 3})
    """
    if (word := _word(cell)) is None:
        return None
    if word[0] in "[{" and not isinstance(decoded := _json(word), str):
        return decoded
    if word[0] == "{":
        raise BadRecordError("not JSON")
    names = [name.strip(" '") for name in _split_names(word[1:-1])] if word[0] == "[" else _split_names(word)
    return [name.strip() for name in names if name.strip()]


def _votes(cell: str) -> Any:
    names = _names(cell)
    return names[0] if isinstance(names, list) and len(names) == 1 else names


_CONVERTERS: dict[str, Convert] = {
    **dict.fromkeys(["id", "user", "source", "target", "reply_to", "parent"], _id),
    **dict.fromkeys(["sentences", "keywords", "targets"], _json),
    "deleted": _truth,
    "format": _markup,
    "subjects": _names,
    "mentions": _names,
    "sentiment": _votes,
    "emotions": _names,
    "categories": _names,
}
