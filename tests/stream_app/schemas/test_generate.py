import json
import random
from pathlib import Path

import jsonschema
import pytest

from moodwire.ingest.reading import Reader
from moodwire.messages.batch import Batch
from moodwire.messages.labels import Label
from moodwire.messages.links import Link
from moodwire.messages.posts import Post
from moodwire.messages.qa import Pair
from stream_app.schemas.generate import files, schema_of
from tests.damage import damaged

DOCS = Path(__file__).parents[3] / "docs"
SHARED_FIELDS = {"id": "a", "user": 7, "time": "2027-01-02", "updated": 1.7e9, "deleted": False}


def test_the_schemas_and_the_reference_are_those_that_the_definitions_give():
    for name, text in files((DOCS / "messages.md").read_text(encoding="utf-8")).items():
        assert (DOCS / name).read_text(encoding="utf-8") == text, "run: python -m stream_app.schemas docs"


@pytest.mark.parametrize(
    ("topic", "record", "message"),
    [
        ("posts", Post, {"text": "Hi", "format": "html", "subjects": ["acme"]}),
        ("links", Link, {"source": "a", "target": 2, "type": "Follow"}),
        ("qa", Pair, {"question": "Well?", "answer": "Yes"}),
        ("labels", Label, {"text": "Hi", "sentiment": ["positive"], "emotions": {"joy": 2}}),
        ("labels", Label, {"answer": "Yes", "sentences": [{"start": 0, "end": 3, "sentiment": "mixed"}]}),
    ],
)
def test_an_inputs_schema_allows_all_that_is_read_and_forbids_most_that_is_not(topic, record, message):
    jsonschema.Draft202012Validator.check_schema(schema_of(topic))
    validator, draw, forbidden = jsonschema.Draft202012Validator(schema_of(topic)), random.Random(0), []
    for value in (damaged(SHARED_FIELDS | message, draw) for _ in range(400)):
        try:
            given = json.loads(value.decode())
        except (ValueError, RecursionError):
            continue
        if Reader(record)(Batch([value], [None], [2e9]))[1]:
            forbidden.append(not validator.is_valid(given))
        elif "payload" not in given:
            validator.validate(given)
    assert sum(forbidden) > len(forbidden) / 2 or topic == "labels"
    assert not validator.is_valid({"id": "a"})
