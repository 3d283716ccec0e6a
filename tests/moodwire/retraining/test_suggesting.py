import pytest

from moodwire import MoodwireError, PostModel, QAModel, compare, suggest
from moodwire.encoder.conversion import convert
from moodwire.encoder.model import Encoder
from moodwire.messages.posts import SENTIMENTS
from moodwire.posts import suggesting
from moodwire.retraining.probes import PROBES
from tests.tiny_transformers import tiny_classifier, tiny_tokenizer


def test_the_unsure_come_first(starter):
    sureness = starter.predict(PROBES).polarity.max(axis=1)
    assert sureness[suggest(PROBES, 10, starter)].mean() < sureness.mean() - 0.1


def test_no_copy_empty_or_trained_post_is_suggested(starter):
    unsure = "well the new tablet from work is something else I suppose"
    texts = [
        unsure,
        unsure.upper(),
        f"RT @ada: {unsure} https://example.com",
        f"{unsure} folks",
        "",
        "...",
        *PROBES[:3],
    ]
    model = PostModel.train([{"text": PROBES[0], "sentiment": "positive"}], base=starter)
    chosen = suggest(texts, 20, model)
    assert len(chosen) == 3
    assert set(chosen) - {0, 3} == {7, 8}
    assert suggest([], 5, model) == suggest([""], 5, model) == []


def test_one_crowded_subject_does_not_take_every_place(starter, labelled):
    crowd = [label["text"] for label in labelled("sentiment", {"is kind of something, I suppose": "neutral"})]
    assert sum(place >= len(crowd) for place in suggest([*crowd, *PROBES], 10, starter)) >= 7


def test_the_encoder_reads_only_a_shortlist_of_many_posts(slang, monkeypatch):
    model = PostModel.from_encoder(convert(*tiny_classifier(), tiny_tokenizer(), SENTIMENTS, ["en"]), {})
    read, vectors = [], Encoder.vectors
    monkeypatch.setattr(Encoder, "vectors", lambda self, texts: read.extend(texts) or vectors(self, texts))
    monkeypatch.setattr(suggesting, "_FEWEST_ENCODED", 50)
    texts = [label["text"] for label in slang]
    chosen = suggest(iter(texts), 5, model)
    assert (len(chosen), len(read)) == (5, 50)
    assert {texts[place] for place in chosen} <= set(read)
    assert max(map(texts.index, read)) > len(texts) // 2


def test_the_library_compares_models_on_plain_labels(slang):
    fast = PostModel.named("fast")
    assert compare(slang[1::2], fast.adapt(slang[::2]), fast).heads["sentiment"].verdict == "better"


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda model: suggest("one text", 1, model), "expected texts in a list"),
        (lambda model: suggest(["fine", None], 1, model), "text 1: expected a string"),
        (lambda model: suggest(["fine"], 0, model), "at least 1"),
        (lambda model: suggest(["fine"], 1, "fast"), "must be a posts model"),
        (lambda model: compare([], model), "against, or folds"),
        (lambda model: compare([], model, folds=1), "at least 2"),
        (lambda model: compare([], model, QAModel.named("fast")), "of one kind"),
        (lambda model: compare([{"sentiment": "positive"}], model, model), "record 0"),
    ],
)
def test_a_callers_mistake_is_named(starter, mistake, cause):
    with pytest.raises(MoodwireError, match=cause):
        mistake(starter)
