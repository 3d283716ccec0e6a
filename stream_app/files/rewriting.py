"""`--time-format` and `--label-map`, which rewrite a field's values in the same way for any type of file."""

import shlex
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import Any

import msgspec

from moodwire.errors import BadRecordError
from moodwire.messages.batch import Refused, Translation
from moodwire.messages.posts import SENTIMENTS

Fields = dict[str, msgspec.Raw]

_MOST_LABELS = 20
_GUESSES = {"negative": ("neg", "false", "bad"), "neutral": ("neu",), "positive": ("pos", "true", "good")}

_decode_fields = msgspec.json.Decoder(Fields).decode
_decode, _encode = msgspec.json.decode, msgspec.json.encode


def rewritten(value: bytes | None, time_format: str | None, label_map: Mapping[str, str]) -> bytes | None:
    """A native message with its times in ISO 8601 and its labels renamed.

    The map applies to the sentiment or, in a label that has none, to the emotions and categories.

    >>> rewritten(b'{"time": "03/02/2024", "sentiment": 5}', "%d/%m/%Y", {"5": "positive"})
    b'{"time":"2024-02-03T00:00:00","sentiment":"positive"}'
    """
    try:
        fields = _decode_fields(value or b"")
        if time_format:
            _replace(fields, partial(_iso_time, time_format), "time", "updated")
        if label_map and not _replace(fields, partial(_renamed, label_map), "sentiment"):
            _replace(fields, partial(_renamed, label_map), "emotions", "categories")
    except BadRecordError as error:
        return Refused(str(error))
    except (ValueError, RecursionError):
        return value  # Its reader will say what is wrong with it.
    if type(value) is not Translation:
        return _encode(fields)
    translation = Translation(_encode(fields))
    translation.original = value.original
    return translation


def label_key(label: object) -> str:
    """A label as a map knows it, so that 5, 5.0 and " 5" are the same."""
    key = str(label).strip().lower()
    return key.removesuffix(".0") if key.lstrip("-")[:-2].isdigit() else key


class LabelMapAdvice:
    """Gathers the sentiments of refused labels, to suggest the `--label-map` that would read them."""

    def __init__(self, label_map: Mapping[str, str]) -> None:
        self._label_map, self._found = label_map, set[str]()

    def see(self, value: bytes | None) -> None:
        with suppress(ValueError, RecursionError, KeyError):
            given = _decode(_decode_fields(value or b"")["sentiment"])
            for label in given if isinstance(given, list | dict) else [given]:
                if len(self._found) <= _MOST_LABELS and label_key(label) not in (*SENTIMENTS, "none"):
                    self._found.add(label_key(label)[:40])

    def advice(self) -> str | None:
        found, self._found = sorted(self._found), set()
        if len(found) > _MOST_LABELS:
            return f"The labels have over {_MOST_LABELS} values. Is --sentiment-column the right column?"
        guesses = {**self._label_map, **_guesses(found)}
        flag = shlex.quote(",".join(f"{label}={name}" for label, name in guesses.items()))
        values = ", ".join(found)
        return (
            f"The labels have the values {values}. Say what each means, as in --label-map {flag}"
            if found
            else None
        )


def _replace(fields: Fields, change: Callable[[Any], Any], *names: str) -> bool:
    given = {name: value for name in names if name in fields and (value := _decode(fields[name])) is not None}
    fields.update({name: msgspec.Raw(_encode(change(value))) for name, value in given.items()})
    return bool(given)


def _iso_time(time_format: str, given: Any) -> str:
    with suppress(ValueError):
        return datetime.strptime(str(given).strip(), time_format).isoformat()
    with suppress(ValueError):  # A workbook or a preset may have made it ISO 8601 already.
        if "T" in str(given) and datetime.fromisoformat(given):
            return str(given)
    raise BadRecordError("a time does not fit --time-format")


def _renamed(label_map: Mapping[str, str], given: Any) -> Any:
    if isinstance(given, list):
        return [label_map.get(label_key(label), label) for label in given]
    if not isinstance(given, dict):
        return label_map.get(label_key(given), given)
    votes: dict[str, float] = {}
    for label, count in msgspec.convert(given, dict[str, float]).items():
        name = label_map.get(label_key(label), label)
        votes[name] = votes.get(name, 0) + count
    return votes


def _guesses(labels: list[str]) -> dict[str, str]:
    """Numbers are split at the middle of their range. A word that gives no hint is left for the user.

    >>> _guesses(["1", "3", "5"]), _guesses(["very negative", "odd"])
    ({'1': 'negative', '3': 'neutral', '5': 'positive'}, {'very negative': 'negative', 'odd': '?'})
    """
    with suppress(ValueError):
        numbers = {label: float(label) for label in sorted(labels, key=float)}
        middle = (min(numbers.values()) + max(numbers.values())) / 2
        if len(numbers) > 1:
            return {label: SENTIMENTS[1 + (at > middle) - (at < middle)] for label, at in numbers.items()}
    return {
        label: next((name for name, hints in _GUESSES.items() if any(it in label for it in hints)), "?")
        for label in labels
    }
