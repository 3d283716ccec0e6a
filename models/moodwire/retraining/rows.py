"""The rows of the training buffer: labels, sampled posts, and what takes either back."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import msgspec
from xxhash import xxh3_128_digest

from moodwire.errors import MoodwireError
from moodwire.ingest.reading import Entry, R, settle
from moodwire.messages.labels import Label, PostLabel
from moodwire.messages.posts import Post
from moodwire.messages.qa import QALabel

FORMAT = 1

Sort = str
SORTS = "posts", "qa", "sample", "deleted posts", "deleted qa", "erased users"

_SAMPLED_CHARACTERS = 1_000
_NOT_CONTENT = {"id", "user", "time", "updated", "deleted"}


class Row(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """Ids and names are hashed, so that the mark of a deletion does not keep what it deleted.

    `content` is a label's JSON without its id, user and times, or a sampled post's text.
    """

    format: int
    sort: Sort
    id: bytes
    annotator: bytes
    user: bytes
    version: float
    content: bytes

    @classmethod
    def of(cls, sort: Sort, entry: Entry[Any], content: bytes = b"") -> "Row":
        annotator = None if sort.endswith("qa") else getattr(entry.record, "annotator", None)
        return cls(
            FORMAT, sort, _hashed(entry.id), _hashed(annotator), _hashed(entry.user), entry.version, content
        )


pack = msgspec.msgpack.Encoder().encode
_unpack = msgspec.msgpack.Decoder(Row).decode


def unpack(value: bytes) -> Row:
    """Raises ValueError for what is no row at all."""
    try:
        row = _unpack(value)
        format = row.format
    except msgspec.ValidationError:
        format, *_ = msgspec.msgpack.decode(value, type=list[Any]) or [None]
        if not (isinstance(format, int) and format > FORMAT):
            raise
    if format > FORMAT:
        raise MoodwireError(f"the training buffer has format {format}, which needs a newer Moodwire")
    return row


def label_rows(entry: Entry[Label], timestamp: float) -> list[Row]:
    """None for a user's label. A deletion does not say which kind of label it means, so it means both."""
    label = entry.record and entry.record.specific()
    if isinstance(label, PostLabel | QALabel):
        # With markup, a missing id is the hash of the text as it was given, which only its kind knows.
        entry = msgspec.structs.replace(entry, id=settle(label, entry.source, timestamp).id)
    if entry.deleted:
        return [Row.of("deleted posts", entry), Row.of("deleted qa", entry)]
    if not isinstance(label, PostLabel | QALabel):
        return []
    fields = msgspec.structs.asdict(label).items()
    content = {name: value for name, value in fields if value is not None and name not in _NOT_CONTENT}
    sort: Sort = "posts" if isinstance(label, PostLabel) else "qa"
    return [Row.of(sort, entry, msgspec.json.encode(content, order="deterministic"))]


def sample_rows(posts: Iterable[Entry[Post]]) -> Iterator[Row]:
    for post in posts:
        if post.record and post.record.text:
            yield Row.of("sample", post, post.record.text[:_SAMPLED_CHARACTERS].encode())


def erasure_row(user: str, version: float) -> Row:
    return Row(FORMAT, "erased users", _hashed(user), b"", b"", version, b"")


def label_entries(rows: Sequence[Row], label_type: type[R]) -> list[Entry[R]]:
    """The labels in these rows, with the hashes of their ids and users in place of the real ones."""
    decode = msgspec.json.Decoder(label_type).decode
    entries = []
    for row in rows:
        label = decode(row.content)
        label.id, label.user = row.id.hex(), row.user.hex() or None
        entries.append(settle(label, 0, row.version))
    return entries


def _hashed(name: str | int | None) -> bytes:
    return b"" if name is None or name == "" else xxh3_128_digest(str(name).encode())
