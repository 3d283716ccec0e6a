import json

import pytest

from moodwire.ingest.decoding import decoded
from moodwire.ingest.kept import FieldCopier
from moodwire.ingest.labels import read_user_labels
from moodwire.ingest.reading import Reader
from moodwire.messages.batch import Batch
from moodwire.messages.labels import Label
from moodwire.messages.posts import Post

BARE = b'{"id": "p1", "text": "superb", "lang": "en"}'
SCHEMA = b'{"type": "struct", "fields": [{"type": "string", "field": "text"}]}'
WRAPPED = [
    b"\0\0\0\1\7" + BARE,
    b"\1" + bytes(range(16)) + BARE,
    b'{"schema":%b,"payload":%b}' % (SCHEMA, BARE),
    b' { "payload": %b, "schema": null }' % BARE,
    b'{"schema":{"type":"string"},"payload":%b}' % json.dumps(BARE.decode()).encode(),
    b"\xef\xbb\xbf" + BARE,
]


def batch(*values, key=None):
    return decoded(Batch(values, [key] * len(values), [1e9] * len(values)))


@pytest.mark.parametrize("value", WRAPPED)
def test_a_wrapped_value_is_read_as_the_bare_one_wherever_it_stands(value):
    expected = Reader(Post)(batch(BARE, BARE))
    assert Reader(Post)(batch(value, BARE)) == Reader(Post)(batch(BARE, value)) == expected
    assert bytes(FieldCopier(["lang"])(batch(value).values[0])) == b'{"lang":"en"}'


def test_a_post_with_fields_named_schema_and_payload_is_no_envelope():
    [entry], _ = Reader(Post)(batch(b'{"schema": 1, "payload": {"text": "inner"}, "text": "outer"}'))
    assert entry.record.text == "outer"


@pytest.mark.parametrize(
    "key",
    [
        b"7",
        b'{"schema": {"type": "struct"}, "payload": {"post_id": 7}}',
        b'\0\0\0\0\1{"shop": 1, "id": 7}',
        b"\0\0\0\0\0017",
        b'{"schema": {"type": "string"}, "payload": "7"}',
    ],
)
def test_a_null_payload_is_a_tombstone(key):
    entries, _ = Reader(Post)(batch(BARE, b'{"schema": null, "payload": null}', None, key=key))
    assert [(each.id, each.deleted) for each in entries[1:]] == [("7", True)] * 2


@pytest.mark.parametrize(
    "value", [b"\0\0\0\0\7\x04p1\x0csuperb", b"\0\0\0\0\7\0\n\x02p1", b"\n\x02p1\x12\x06superb", b"Obj\1\4"]
)
def test_avro_and_protobuf_are_named(value):
    _, refusals = Reader(Post)(batch(value, BARE, value))
    assert [(place, "Avro or Protobuf" in cause) for place, cause in refusals] == [(0, True), (2, True)]


def test_a_framed_post_label_is_passed_over_by_the_reader_of_user_labels():
    assert read_user_labels(batch(b'\0\0\0\0\1{"user": "a", "text": "x", "sentiment": "positive"}')) == (
        [],
        [],
    )


@pytest.mark.parametrize("fields", [{"text": "a"}, {"answer": "a"}, {"user": "a"}])
def test_labels_may_be_in_any_letter_case(fields):
    spans = {"sentences": [{"start": 0, "end": 1, "sentiment": "NEGATIVE"}]}
    [entry], _ = Reader(Label)(batch(json.dumps(fields | spans | {"sentiment": " Positive"}).encode()))
    label = entry.record.specific()
    assert label.sentiment.strip().lower() == "positive"
    assert "answer" not in fields or (label.sentiment, label.sentences[0].sentiment) == (
        "positive",
        "negative",
    )
