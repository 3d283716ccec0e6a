"""The rows of the training buffer: labels, sampled posts, and the deletions and erasures that remove them."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import msgspec
from xxhash import xxh3_128_digest

from moodwire.errors import MoodwireError
from moodwire.ingest.reading import Entry, R, entry_of
from moodwire.ingest.versions import DELETION
from moodwire.messages.labels import PostLabel
from moodwire.messages.links import Link
from moodwire.messages.posts import Post
from moodwire.messages.qa import QALabel

FORMAT = 1

# The buffer's sections. Those of labels are named after the kind of model that learns from them.
POST_LABELS, QA_LABELS, SAMPLE = "posts", "qa", "sample"
DELETED_POSTS, DELETED_PAIRS, ERASED_USERS = "deleted posts", "deleted qa", "erased users"
SECTIONS = POST_LABELS, QA_LABELS, SAMPLE, DELETED_POSTS, DELETED_PAIRS, ERASED_USERS

NO_TIEBREAK = -1

_SAMPLED_CHARACTERS = 1_000
_NOT_CONTENT = {"id", "user", "time", "updated", "deleted"}


class Row(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """Ids and names are hashed, so that the row of a deletion does not keep what it deleted.

    `content` is a label's JSON without its id, user and times, or a sampled post's text. Rows that 0.2.0
    wrote have no tiebreak, and their version may be up to a day later than their message was.
    """

    format: int
    section: str
    id: bytes
    annotator: bytes
    user: bytes
    version: float
    content: bytes
    tiebreak: int = NO_TIEBREAK

    @classmethod
    def of(cls, section: str, entry: Entry[Any], content: bytes = b"") -> "Row":
        annotator = (
            None if section in (QA_LABELS, DELETED_PAIRS) else getattr(entry.record, "annotator", None)
        )
        names = _hashed(entry.id), _hashed(annotator), _hashed(entry.user)
        return cls(FORMAT, section, *names, entry.version, content, entry.tiebreak)


pack = msgspec.msgpack.Encoder().encode
_unpack = msgspec.msgpack.Decoder(Row).decode


def unpack(value: bytes) -> Row:
    """Raises ValueError if the value is not a row at all."""
    try:
        row = _unpack(value)
        format = row.format
    except msgspec.ValidationError:
        format, *_ = msgspec.msgpack.decode(value, type=list[Any]) or [None]
        if not (isinstance(format, int) and format > FORMAT):
            raise
    if format > FORMAT:
        raise MoodwireError(f"the training buffer has format {format}, which needs a newer Moodwire")
    if row.section not in SECTIONS:
        raise ValueError("the row belongs to no section")
    return row


def label_rows(entry: Entry[Any], timestamp: float) -> list[Row]:
    """The rows of a `Label`: none for a user's, and two for a deletion, which may mean either kind."""
    label = entry.record and entry.record.specific()
    if isinstance(label, PostLabel | QALabel):
        # With markup, a missing id is the hash of the text as it was given, which only its own type knows.
        entry = entry_of(label, entry.source, timestamp)
    if entry.deleted:
        return [Row.of(DELETED_POSTS, entry), Row.of(DELETED_PAIRS, entry)]
    if not isinstance(label, PostLabel | QALabel):
        return []
    fields = msgspec.structs.asdict(label).items()
    content = {name: value for name, value in fields if value is not None and name not in _NOT_CONTENT}
    section = POST_LABELS if isinstance(label, PostLabel) else QA_LABELS
    return [Row.of(section, entry, msgspec.json.encode(content, order="deterministic"))]


def sample_rows(posts: Iterable[Entry[Post]]) -> Iterator[Row]:
    for post in posts:
        if post.record and post.record.text:
            yield Row.of(SAMPLE, post, post.record.text[:_SAMPLED_CHARACTERS].encode())


def erasure_rows(erasure: Entry[Link]) -> list[Row]:
    """A row for each spelling of the name, because 0.2.0 hashed names just as they were given."""
    name = erasure.user or ""
    given = str(erasure.record.user) if erasure.record else name
    spellings = sorted({name, f"@{name}", given, unicodedata.normalize("NFD", name)})
    return [
        Row(FORMAT, ERASED_USERS, _hashed(each), b"", b"", erasure.version, b"", DELETION)
        for each in spellings
    ]


def label_entries(rows: Sequence[Row], label_type: type[R]) -> list[Entry[R]]:
    """The labels in these rows, with the hashes of their ids and users in place of the real ones."""
    decode = msgspec.json.Decoder(label_type).decode
    entries = []
    for row in rows:
        label = decode(row.content)
        label.id, label.user = row.id.hex(), row.user.hex() or None
        entries.append(entry_of(label, 0, row.version))
    return entries


def _hashed(name: str | int | None) -> bytes:
    return b"" if name is None or name == "" else xxh3_128_digest(str(name).encode())
