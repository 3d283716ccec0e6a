import json

import pytest

from moodwire.ingest.decoding import decoded
from moodwire.ingest.definition import Source
from moodwire.ingest.reading import Reader, plain_pair
from moodwire.ingest.translator import Translator
from moodwire.ingest.versions import latest
from moodwire.messages.batch import Batch
from moodwire.messages.labels import Label
from moodwire.messages.links import Link
from moodwire.messages.posts import Post
from moodwire.messages.qa import Pair

TYPES = {"posts": Post, "links": Link, "qa": Pair, "labels": Label}


class Stream:
    """A source's messages, translated a batch at a time and read as a pipeline would read them."""

    def __init__(self, kind, join=None, **source):
        self.translate = Translator(Source(**source), kind, join)
        self.entries, self.refusals, self.skipped = [], [], 0
        self._read, self._clock = Reader(TYPES[kind]), 1.8e9

    def batch(self, messages, keys=None, later=1):
        values = [json.dumps(each).encode() if isinstance(each, dict | list) else each for each in messages]
        self._clock += later
        return decoded(Batch(values, keys or [None] * len(values), [self._clock] * len(values)))

    def feed(self, *messages, **options):
        native = self.translate(self.batch(messages, **options))
        entries, refusals = self._read(native)
        self.entries += entries
        self.refusals += [(native.origins[source], cause) for source, cause in refusals]
        self.skipped += native.skipped
        return self

    @property
    def posts(self):
        return {each.id: (each.user, each.record.text) for each in latest(self.entries)}

    @property
    def links(self):
        return sorted(
            (each.record.source, each.record.type, each.record.target) for each in latest(self.entries)
        )

    @property
    def erased(self):
        return [each.user for each in self.entries if each.record.erases_user]

    @property
    def pairs(self):
        """The last word on each id, as a consumer of the results has it."""
        last = {each.id: None if each.deleted else plain_pair(each.record) for each in self.entries}
        return {id: pair for id, pair in last.items() if pair}


@pytest.fixture
def stream():
    return Stream
