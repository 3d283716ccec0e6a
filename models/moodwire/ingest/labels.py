"""Picking users' labels out of the input that also carries the labels of posts and of Q&A pairs."""

import msgspec

from moodwire.ingest.reading import Entry, Reader
from moodwire.messages.batch import Batch, Refusal
from moodwire.messages.users import UserLabel


class _LabelTexts(msgspec.Struct, gc=False):
    text: object = None
    answer: object = None


_read_labels = Reader(UserLabel)
_decode_texts = msgspec.json.Decoder(_LabelTexts).decode


def read_user_labels(batch: Batch) -> tuple[list[Entry[UserLabel]], list[Refusal]]:
    """Read a batch of labels, and pass over those of posts and of Q&A pairs."""
    ours = [not _has_text(value) for value in batch.values]
    entries, refusals = _read_labels(batch)
    return [each for each in entries if ours[each.source]], [each for each in refusals if ours[each.source]]


def _has_text(value: bytes | None) -> bool:
    try:
        return value is not None and _decode_texts(value) != _LabelTexts()
    except (ValueError, RecursionError):
        return False
