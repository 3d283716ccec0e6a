from random import Random

import numpy as np
import pytest
from scipy import stats

from moodwire.errors import MoodwireError
from moodwire.ingest.reading import from_python
from moodwire.posts.examples import Examples
from moodwire.posts.model import PostModel
from moodwire.qa.model import QAModel
from moodwire.retraining.comparison import MeanDifference, compare
from moodwire.retraining.probes import PROBES
from moodwire.retraining.retrain import Retraining
from moodwire.text.fingerprints import fingerprints, held_out, trained_on

PLAIN = {"is wonderful": "positive", "is horrible": "negative", "is on the left": "neutral"}


def retrained(labels, base, serving=None, sample=(), **options):
    return Retraining(
        base.label_set(from_python(base.label_type, labels)),
        [(text, None) for text in sample],
        base,
        serving or base,
    ).run(**options)


def shuffled(labels):
    sentiments = Random(0).sample([label["sentiment"] for label in labels], len(labels))
    return [label | {"sentiment": sentiment} for label, sentiment in zip(labels, sentiments, strict=True)]


def test_a_better_model_is_promoted_once_and_never_sees_what_is_held_out(starter, slang):
    report, model = retrained(slang, starter)
    [head] = report.heads
    prints = fingerprints(label["text"] for label in slang)
    assert (report.outcome, head.labels, report.labels) == (
        "promoted",
        held_out(prints).sum(),
        480 - head.labels,
    )
    assert head.candidate_loss < head.serving_loss
    assert (trained_on(model.stored, prints) == ~held_out(prints)).all()

    again, nothing = retrained(slang, starter, model)
    assert (again.outcome, nothing) == ("refused", None)
    assert "not measurably better" in again.reason


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (shuffled, "ignores the text"),
        (lambda labels: [label | {"sentiment": "positive"} for label in labels], "all of one class"),
        (
            lambda labels: [
                label
                | {
                    "sentiment": {"positive": "negative", "negative": "positive"}.get(
                        label["sentiment"], "neutral"
                    )
                }
                for label in labels
            ],
            "forgets",
        ),
    ],
    ids=["shuffled", "one class", "inverted"],
)
def test_bad_labels_are_refused(starter, labelled, spoil, reason):
    report, model = retrained(spoil(labelled("sentiment", PLAIN)), starter)
    assert (report.outcome, model) == ("refused", None)
    assert reason in report.reason


def test_too_few_labels_and_labels_that_the_base_has_seen_judge_nothing(starter, slang):
    for labels, base in ((slang[:100], starter), (slang, PostModel.train(slang, sweeps=1))):
        report, model = retrained(labels, base)
        assert (report.outcome, model) == ("skipped", None)
        assert "50 are needed" in report.reason


def test_a_head_that_fails_is_carried_over_while_the_other_is_promoted(starter, labelled, slang):
    _, serving = retrained(slang, starter)
    emotions = labelled("emotions", {"is wonderful": "delight", "is broken": "frustration"})
    report, model = retrained(slang + emotions, starter, serving)
    assert {head.head: head.passed for head in report.heads} == {"sentiment": False, "emotions": True}
    assert model.emotions == ("delight", "frustration")
    texts = [*PROBES, "so zorp"]
    assert np.abs(model.predict(texts).polarity - serving.predict(texts).polarity).max() < 0.02


def test_a_serving_model_with_no_encoder_is_refreshed_as_it_is_and_replaced_when_beaten(starter, fast, slang):
    serving = fast.adapt(slang[:1])
    sample = [label["text"] for label in slang] * 2
    report, model = retrained([], starter, serving, sample, learn=False, refresh=True)
    assert (report.outcome, model.encoder) == ("refreshed", None)
    assert np.abs(model.predict(PROBES).polarity - serving.predict(PROBES).polarity).max() < 0.02

    report, model = retrained(slang, starter, serving)
    assert (report.outcome, model.encoder) == ("promoted", starter.encoder)
    assert model.score("I am terrified").emotion == "fear"


def test_a_refresh_of_topics_keeps_the_scores_or_is_refused(starter, fast, slang):
    _, serving = retrained(slang, starter)
    sample = [label["text"] for label in slang] * 2
    report, model = retrained(slang, starter, serving, sample, learn=False, refresh=True)
    assert (report.outcome, model.score("the weather is zorp").sentiment) == ("refreshed", "positive")

    # With its labels gone, a language's words would go too, and its posts would be left unread.
    texts = [f"это {word} {number} товар" for word in ("хороший", "плохой") for number in range(200)]
    labels = [{"text": text, "sentiment": "positive" if "хороший" in text else "negative"} for text in texts]
    _, russian = retrained(labels, fast)
    report, model = retrained([], fast, russian, texts, learn=False, refresh=True)
    assert (report.outcome, model) == ("refused", None)


@pytest.mark.parametrize("name", ["fast", "starter"])
def test_the_qa_gate_promotes_what_it_should_and_no_more(labelled, name):
    def retrain(labels):
        return retrained(labels, QAModel.named(name))

    labels = labelled(
        "sentiment", {"is zorp.": "positive", "is blarg.": "negative", "is red.": "neutral"}, "answer"
    )
    report, model = retrain(labels)
    assert report.outcome == "promoted"
    assert QAModel.of(model.stored).score([{"answer": "The weather is blarg."}])[0].sentiment == "negative"
    assert (
        trained_on(model.stored, fingerprints(f"\n{label['answer']}" for label in labels)).sum()
        == report.labels
    )
    assert (
        retrain([label for label in labels if label["sentiment"] != "neutral"])[0].heads[0].remembered > 0.95
    )
    for bad in (shuffled(labels), [label | {"sentiment": "neutral"} for label in labels]):
        report, model = retrain(bad)
        assert (report.outcome, model) == ("refused", None)


@pytest.mark.parametrize("texts", [2, 3, 6, 7, 10, 30, 1000])
def test_the_interval_is_the_paired_t_tests_and_repeats_do_not_narrow_it(texts):
    first, second = np.random.default_rng(0).normal(size=(2, texts))
    expected = tuple(stats.ttest_rel(first, second).confidence_interval())
    prints = np.arange(texts, dtype=np.uint64)
    assert MeanDifference.of(first - second, prints).interval() == pytest.approx(expected, abs=2e-4)
    assert MeanDifference.of(np.tile(first - second, 5), np.tile(prints, 5)).interval() == pytest.approx(
        expected, abs=2e-4
    )


def test_a_comparison_leaves_out_what_was_trained_on_and_can_cross_validate(starter, slang):
    labels, model = Examples.of(slang[:120]), PostModel.train(slang[:60], base=starter)
    found = compare(labels, model, starter)
    assert found.trained_on == {model.version: 60, starter.version: 0}
    assert (found.heads["sentiment"].labels, found.heads["sentiment"].verdict) == (60, "better")
    assert found.heads["sentiment"].accuracy.against == starter.evaluate(slang[60:120]).sentiment.accuracy
    assert compare(labels, starter, model).heads["sentiment"].verdict == "worse"
    assert compare(labels, starter, starter).heads["sentiment"].verdict == "unclear"
    folded = compare(labels, starter, starter, folds=2).heads["sentiment"]
    assert (folded.labels, folded.verdict) == (120, "better")
    with pytest.raises(MoodwireError, match="every one of these texts"):
        compare(Examples.of(slang[:60]), model, starter)
