"""Seeded property tests: whatever a message holds, nothing is raised and its neighbours are read."""

import json
import random

import pytest

from benchmarks.formats.shapes import SHAPES, Said
from moodwire.ingest.definition import KINDS, Source
from moodwire.messages.fields import MAX_MESSAGE_BYTES
from tests.damage import damaged

EVERY_FIELD = {
    "text": "a.text",
    "user": "a.by.0",
    "subjects": "a.on.*.name",
    "deleted": "a.gone",
    "format": "as",
}
FIELDS = {
    "posts": EVERY_FIELD | {"reply_to": "to", "parent": "under", "mentions": "a.by.*"},
    "links": {"source": "a.by.0", "target": "to", "type": "=like", "when": "to"},
    "qa": {"answer": "reply", "question": "a.text", "parent": "under", "format": "as"},
    "labels": {"text": "a.text", "sentiment": "=Positive"},
}


def mapped(said):
    inner = {"text": said.text, "by": [said.user, 77], "on": [{"name": "acme"}], "gone": False}
    reply = {"under": said.parent.id, "to": said.parent.user, "reply": said.text} if said.parent else {}
    return {"id": said.id, "time": said.time, "updated": said.seconds, "as": "html", "a": inner} | reply


SOURCES = [({"format": name}, shape.write) for name, shape in SHAPES.items()] + [({"fields": FIELDS}, mapped)]
CASES = [(source, write, kind) for source, write in SOURCES for kind in KINDS if Source(**source).gives(kind)]


def thread(number):
    first = Said(10 * number, 1, "Is it loud?")
    return first, Said(10 * number + 1, 2, "Not at all", first, (3,))


@pytest.mark.parametrize(("source", "write", "kind"), CASES)
def test_whatever_arrives_its_neighbours_are_read_as_if_it_had_not(stream, source, write, kind):
    draw = random.Random(kind)
    good = [write(said) for number in range(7000, 7200) for said in thread(number)]
    clean = stream(kind, id_prefix="a:", **source).feed(*good)
    assert clean.entries
    assert not clean.refusals

    noisy = stream(kind, id_prefix="a:", **source)
    for message in good:
        noisy.feed(*(damaged(write(draw.choice(thread(1))), draw) for _ in range(4)), message)
    assert {repr(each.record) for each in clean.entries} <= {repr(each.record) for each in noisy.entries}
    assert 4 not in {place for place, _ in noisy.refusals}
    assert len(noisy.refusals) > len(good)


@pytest.mark.parametrize(("source", "write"), SOURCES)
def test_the_largest_legal_message_is_read_and_one_byte_more_is_refused(stream, source, write):
    start = json.dumps(write(thread(1)[1]) | {"padding": ""}).encode()[:-2]
    largest, larger = (
        start.ljust(size - 2, b"x") + b'"}' for size in (MAX_MESSAGE_BYTES, MAX_MESSAGE_BYTES + 1)
    )
    posts = stream("posts", **source).feed(largest, larger)
    assert len(posts.entries) == 1
    assert [(place, "1 MiB" in cause) for place, cause in posts.refusals] == [(1, True)]


def test_items_nested_past_the_limit_are_refused(stream):
    [(_, cause)] = stream("posts", format="reddit").feed(b'{"children": [' * 60 + b"]}" * 60).refusals
    assert "50 levels" in cause
