"""The last step: from native messages to checked records, each with an id, a time and a version."""

import copy
import re
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Generic, TypeVar

import msgspec

from moodwire.errors import BadRecordError, UsageError
from moodwire.ingest.decoding import RecordKey
from moodwire.ingest.versions import DELETION, tiebreak_of
from moodwire.messages.batch import Batch, Refusal, Refused, Results
from moodwire.messages.fields import (
    MAX_MESSAGE_BYTES,
    MAX_NAME_LENGTH,
    InputRecord,
    hashed_id,
    id_text,
    unix_seconds,
    user_name,
)
from moodwire.messages.labels import Label
from moodwire.messages.posts import TextRecord
from moodwire.messages.qa import Pair, QALabel
from moodwire.text.markup import plain_text

R = TypeVar("R", bound=InputRecord)
T = TypeVar("T")

TOO_LARGE = f"the message is past the limit of 1 MiB ({MAX_MESSAGE_BYTES:,} bytes)"

_DAY = 86_400.0
TICK = 1e-6
"""The seconds between one record and the next where only their order is known."""

_encode = msgspec.json.Encoder(enc_hook=str, order="deterministic").encode
_is_object = re.compile(rb'\{\s*".*\}\s*', re.DOTALL).fullmatch


class Entry(msgspec.Struct, Generic[R], gc=False):
    """A usable message. `record` is None for a tombstone, and `deleted` is true for either kind of deletion.

    `time` and `version` are Unix seconds. `moodwire.ingest.versions` orders entries with the same id.
    """

    source: int
    id: str
    user: str | None
    time: float
    version: float
    deleted: bool
    record: R | None
    tiebreak: int = 0


@dataclass(frozen=True)
class VersionedResults(Results):
    """Results, each beside the entry that it answers."""

    entries: Sequence[Entry[Any]]


class Reader(Generic[R]):
    """Reads messages of one type, which must have been through `decoded`."""

    def __init__(self, record_type: type[R]) -> None:
        self._decode = msgspec.json.Decoder(record_type).decode

    def __call__(self, batch: Batch) -> tuple[list[Entry[R]], list[Refusal]]:
        """The usable messages in order, and the cause for each of the others."""
        entries: list[Entry[R]] = []
        refusals = []
        decode = self._decode
        for source, (value, timestamp) in enumerate(zip(batch.values, batch.timestamps, strict=True)):
            try:
                if value is None:
                    id = tombstone_id(batch.keys[source])
                    entries.append(Entry(source, id, None, timestamp, timestamp, True, None, DELETION))
                elif len(value) > MAX_MESSAGE_BYTES:
                    raise BadRecordError(TOO_LARGE)
                else:
                    entries.append(entry_of(decode(value), source, timestamp))
            except (ValueError, RecursionError) as error:
                refusals.append(Refusal(source, value.cause if type(value) is Refused else cause_of(error)))
        return entries, refusals


def entry_of(record: R, source: int, timestamp: float) -> Entry[R]:
    """Give a record its id and times. `timestamp` stands in for a time that is missing or far ahead."""
    if getattr(record, "format", None):
        _read_markup(record)
    id, user = record.id, record.user
    if type(id) is not str or not id:
        id = hashed_id(record.identity()) if id is None or id == "" else id_text(id)
    if user is not None:
        user = user_name(user if type(user) is str else id_text(user))
    created = timestamp if record.time is None else unix_seconds(record.time)
    if created > timestamp + _DAY:
        created = timestamp
    version = created if record.updated is None else unix_seconds(record.updated)
    if version > timestamp:
        # A fast clock, or a local time with no zone, must not outrank the deletion that follows it.
        version = timestamp
    if record.deleted:
        return Entry(source, id, user or None, created, version, True, record, DELETION)
    return Entry(source, id, user or None, created, version, False, record, tiebreak_of(_encode(record)))


def plain_pair(pair: Pair) -> tuple[str, str]:
    """A pair's question and answer without their markup."""
    return plain_text(pair.question or "", pair.format), plain_text(pair.answer or "", pair.format)


def _read_markup(record: InputRecord) -> None:
    """Make a post's text plain, or check that a Q&A label's spans fit its plain answer."""
    if isinstance(record, Label):
        record = record.specific()
    if isinstance(record, TextRecord) and record.text is not None:
        # A missing id is the hash of the text as it was given.
        if record.id in (None, ""):
            record.id = hashed_id(record.identity())
        record.text, record.format = plain_text(record.text, record.format), None
    elif isinstance(record, QALabel) and not record.deleted:
        record.check_spans(plain_pair(record)[1])


def from_python(record_type: type[R], given: Iterable[R | Mapping[str, Any]]) -> list[Entry[R]]:
    """Read a library caller's records or dictionaries. Where they have no times, the later one wins."""
    records = list(listed(given, "records", "frame.to_dict('records')"))
    entries = []
    for source, timestamp in enumerate(Stamper().timestamps(len(records))):
        try:
            entries.append(entry_of(_converted(records[source], record_type), source, timestamp))
        except ValueError as error:
            raise BadRecordError(f"record {source}: {cause_of(error)}") from None
    return entries


def listed(given: Iterable[T], what: str, from_a_frame: str) -> Iterable[T]:
    """A dictionary or a DataFrame is iterable too, but would give its keys."""
    if isinstance(given, str | Mapping) or hasattr(given, "columns") or not isinstance(given, Iterable):
        raise BadRecordError(
            f"expected {what} in a list or such as {from_a_frame}, got {type(given).__name__}"
        )
    return given


def builtin(value: Any) -> Any:
    """A value as NumPy or pandas holds it, as plain data. NaN is a missing one."""
    if isinstance(value, float | datetime) and value != value:
        return None
    return (
        value.isoformat()
        if isinstance(value, datetime)
        else value.tolist()
        if hasattr(value, "tolist")
        else value
    )


def _converted(given: object, kind: type[T]) -> T:
    try:
        # Reading changes a record, and the caller's own must stay as it is.
        return copy.copy(given) if isinstance(given, kind) else msgspec.convert(given, kind)
    except msgspec.ValidationError:
        if not isinstance(given, Mapping):
            raise
        return msgspec.convert({name: builtin(value) for name, value in given.items()}, kind)


def checked_options(options_type: type[T], given: Mapping[str, Any]) -> T:
    try:
        return _converted(given, options_type)
    except msgspec.ValidationError as error:
        raise UsageError(cause_of(error)) from None


class Stamper:
    """Stamps each message a tick after the one before, so that of two with no time the later wins."""

    def __init__(self) -> None:
        self._clock = 0.0

    def __call__(self, values: Sequence[bytes | None]) -> Batch:
        return Batch(values, [None] * len(values), self.timestamps(len(values)))

    def records(self, given: Iterable[Mapping[str, Any]]) -> Batch:
        """A library caller's dictionaries, as messages."""
        try:
            return self(list(map(_encode_given, listed(given, "records", "frame.to_dict('records')"))))
        except (TypeError, UnicodeError, RecursionError) as error:
            raise BadRecordError(f"a record is not plain data: {error}") from None

    def timestamps(self, count: int) -> list[float]:
        start = max(self._clock, time.time())
        self._clock = start + count * TICK
        return [start + place * TICK for place in range(count)]


_encode_given = msgspec.json.Encoder(enc_hook=builtin).encode


def raise_first(kind: str, refusals: Sequence[Refusal]) -> None:
    """A library call takes all of its records or none."""
    if refusals:
        raise BadRecordError(f"{kind} {refusals[0].source}: {refusals[0].cause}")


def cause_of(error: Exception) -> str:
    """Why a message could not be read, in users' words."""
    if isinstance(error, RecursionError):
        return "the JSON is nested too deeply"
    if isinstance(error, msgspec.ValidationError):
        problem, _, path = str(error).partition(" - at `$")
        _, too_long, limit = problem.partition("Expected `str` of length <= ")
        if too_long and limit.isdigit():
            problem = f"past the limit of {int(limit):,} characters"
        elif problem.startswith("Invalid enum value"):
            problem = "not one of the allowed values"
        return f"{path.strip('.`')}: {problem}" if path else problem
    if isinstance(error, msgspec.DecodeError | UnicodeError):
        return f"not JSON in UTF-8: {error}"
    return str(error)


def tombstone_id(key: bytes | None, field: str | None = None, exact: bool = False) -> str:
    """The id in a tombstone's key. A key that is a record has it in `field`, in `id`, or in its only field.

    A key in bare JSON is taken for a record only where a mapping gives `field`.

    >>> tombstone_id(b"p1"), tombstone_id(b'{"shop": 1, "review_id": 7}', "review_id")
    ('p1', '7')
    """
    if not key:
        raise BadRecordError("a tombstone needs the id as its key")
    id = key.decode()
    if type(key) is RecordKey or (field is not None and _is_object(key)):
        fields = msgspec.json.decode(key, type=dict[str, Any])
        others = [] if exact else ["id", *(fields if len(fields) == 1 else ())]
        given = next((fields[name] for name in [field or "id", *others] if name in fields), None)
        if type(given) not in (str, int) or given == "":
            raise BadRecordError(f"key: it has no string or integer named {field or 'id'}")
        id = id_text(given)  # type: ignore[arg-type]
    if len(id) > MAX_NAME_LENGTH:
        raise BadRecordError(f"key: past the limit of {MAX_NAME_LENGTH:,} characters")
    return id
