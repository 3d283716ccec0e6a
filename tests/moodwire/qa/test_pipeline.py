import json
import random
from functools import partial
from itertools import pairwise

import pytest

from moodwire.messages.batch import Batch
from moodwire.qa.pipeline import QAPipeline


@pytest.fixture
def run(fast):
    def run(*records, keep=(), model=fast):
        values = [json.dumps(record).encode() if isinstance(record, dict) else record for record in records]
        results = QAPipeline(model, keep)(Batch(values, [b"key"] * len(values), [1.8e9] * len(values)))
        return results, [value and json.loads(value) for value in results.values]

    return run


def test_a_result_has_its_fields_and_gives_back_user_time_and_kept_fields(run, fast):
    pair = {
        "id": 2**63,
        "question": "Is it loud?",
        "answer": "Not at all, I love it. It ships with two filters.",
    }
    _, [bare, full] = run(pair, pair | {"user": "ada", "time": 1_798_880_400, "shop": 7}, keep=["shop"])
    assert bare == {
        "id": str(2**63),
        "updated": "2027-01-15T08:00:00Z",
        "status": "ok",
        "subjective": True,
        "sentiment": "positive",
        "confidence": pytest.approx(0.75, abs=0.25),
        "sentences": [
            {
                "start": 0,
                "end": 22,
                "subjective": True,
                "sentiment": "positive",
                "confidence": pytest.approx(0.75, abs=0.25),
            },
            {
                "start": 23,
                "end": 49,
                "subjective": False,
                "sentiment": "neutral",
                "confidence": pytest.approx(0.75, abs=0.25),
            },
        ],
        "keywords": [
            {"start": 14, "end": 18, "text": "love", "kind": "opinion", "sentiment": None},
            *bare["keywords"][1:],
        ],
        "model": fast.version,
        "kept": {},
    }
    assert full == bare | {
        "user": "ada",
        "time": (at := "2027-01-02T09:00:00Z"),
        "updated": at,
        "kept": {"shop": 7},
    }


def test_spans_in_markup_refer_to_the_plain_answer_that_comes_back(run):
    _, [result] = run({"answer": "> It is awful junk\n\nI **adore** it.", "format": "markdown"})
    assert (result["answer"], result["sentiment"]) == ("I adore it.", "positive")
    assert result["keywords"] == [
        {"start": 2, "end": 7, "text": "adore", "kind": "opinion", "sentiment": None}
    ]


def test_bad_pairs_and_deletions_leave_their_neighbours_in_place(run):
    results, values = run(
        {"answer": "<div>" * 300, "format": "html"},
        {"id": "a", "answer": "Great."},
        {"question": "Well?"},
        None,
        b"{",
        {"id": "b", "deleted": True},
        {"answer": "x" * 100_001},
        {"id": "c", "answer": "Awful."},
    )
    assert list(zip(results.sources, results.keys, strict=True)) == [(1, "a"), (3, "key"), (5, "b"), (7, "c")]
    assert [value and value["sentiment"] for value in values] == ["positive", None, None, "negative"]
    assert [source for source, _ in results.refusals] == [0, 2, 4, 6]
    for (_, cause), words in zip(
        results.refusals, ["200 levels", "answer is missing", "not JSON", "100,000"], strict=True
    ):
        assert words in cause


def test_a_batch_with_nothing_to_label_gives_nothing(run):
    assert run(b"{")[1] == run()[1] == []


def test_any_text_gives_a_coherent_result_that_its_batch_does_not_change(run, built_in):
    run = partial(run, model=built_in)
    pieces = [
        "great",
        "awful",
        " but ",
        "does not ",
        "work",
        "waste of ",
        "time",
        "the battery",
        "No",
        "#BadButGood",
    ]
    pieces += [
        *"  ..,;!?\n`好但不过😀é\0",
        "sooo",
        "ﬁ",
        "e.g. ",
        ":)",
        "http://a.b/c ",
        " ",
        "I love it. ",
        "<p>",
    ]
    chance = random.Random(0)
    texts = [
        "".join(chance.choices(pieces, k=chance.randrange(12)))
        for _ in range(400 if built_in.encoder else 1200)
    ]
    pairs = [
        {"question": question, "answer": answer}
        for question, answer in zip(texts[::2], texts[1::2], strict=True)
    ]
    for pair, result in zip(pairs, run(*pairs)[1], strict=True):
        assert [result] == run(pair)[1]
        for spans in result["sentences"], result["keywords"]:
            assert all(0 <= span["start"] < span["end"] <= len(pair["answer"]) for span in spans)
            assert all(span["end"] <= later["start"] for span, later in pairwise(spans)), pair
        if result["status"] == "ok":
            sides = {sentence["sentiment"] for sentence in result["sentences"]} - {"neutral"}
            overall = "mixed" if len(sides) > 1 else min(sides, default="neutral")
            # With an encoder, the answer's sentiment may be that of the part that was asked about.
            assert result["sentiment"] in {overall, *(sides if built_in.encoder and pair["question"] else ())}
            assert all(0 <= part["confidence"] <= 1 for part in [result, *result["sentences"]])


@pytest.mark.parametrize("piece", ["Good but bad. ", "好，", "a", "no. "])
def test_the_longest_pair_is_labelled(run, built_in, piece):
    text = piece * (100_000 // len(piece))
    results, _ = run({"question": text[:50_000], "answer": text}, model=built_in)
    assert (len(results.values), results.refusals) == (1, [])
