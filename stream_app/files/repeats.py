"""Records that share an id, in the commands that read all of their files before they work."""

from collections import Counter
from typing import Any

from moodwire.ingest.reading import Entry
from moodwire.messages.labels import PostLabel
from moodwire.messages.qa import QALabel
from moodwire.posts.examples import count_as_vote
from stream_app.terminal import say

_OTHER_POST = "have the id of a different text in an earlier file. Both are kept"
_VOTE = "label a text that has a label already. They add up as votes"
_VERSION = "have the id of an earlier record. Only the newest version of each is used"
_COPY = "are copies of an earlier record, and are used once"


class Repeats:
    """Keeps records apart where a shared id is an accident, and counts whatever is merged."""

    def __init__(self) -> None:
        self._first: dict[str, tuple[str, object]] = {}
        self._annotators: set[tuple[str, object]] = set()
        self._counts: Counter[str] = Counter()

    def add(self, file: str, entry: Entry[Any]) -> None:
        """Note a record, and change its id or its annotator if it must not replace an earlier one."""
        record = entry.record
        if record is None or entry.deleted:
            return
        text = getattr(record, "text", None), getattr(record, "answer", None)
        first_file, first_text = self._first.get(entry.id, (file, text))
        if file != first_file and text != first_text and record.updated is None:
            # Many exports number their rows from 1.
            entry.id = f"{file}:{entry.id}"
            self._counts[_OTHER_POST] += 1
        has_id = record.id not in (None, "")
        if isinstance(record, QALabel) and not has_id and entry.id in self._first:
            entry.id = f"{entry.id}:{len(self._first)}"  # Q&A labels have no votes, so each one counts.
        if isinstance(record, PostLabel):
            count_as_vote(entry, len(self._annotators))
        annotator = entry.id, getattr(entry.record, "annotator", None)
        if annotator in self._annotators:
            self._counts[_VERSION if has_id else _COPY] += 1
        elif entry.id in self._first:
            self._counts[_VOTE] += 1
        self._first.setdefault(entry.id, (file, text))
        self._annotators.add(annotator)

    def report(self) -> None:
        for what, count in self._counts.items():
            say(f"{count:,} of the records {what}.")
