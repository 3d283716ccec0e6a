"""What every kind of model must do. A new kind needs only a case in KINDS."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from moodwire import PostModel, QAModel
from moodwire.errors import MoodwireError, UsageError
from moodwire.ingest.reading import from_python
from moodwire.retraining.comparison import compare
from moodwire.retraining.probes import PROBES
from moodwire.retraining.retrain import Retraining
from moodwire.storage import BUILT_IN
from moodwire.text.fingerprints import fingerprints, trained_on
from moodwire.text.tokens import tokenize

# For each kind: the field of a label that holds its text, and how a text becomes an input of `score`.
KINDS = {PostModel: ("text", str), QAModel: ("answer", lambda text: {"answer": text})}

THINGS = "phone car show song game film book cake shop app bike hat job trip room desk lamp pen cup bag"
PHRASES = {"is zorp": "positive", "is blarg": "negative", "is on the left": "neutral"}
UNSEEN = ["the weather is zorp", "the weather is blarg"]


@pytest.fixture(scope="module", params=product(KINDS, BUILT_IN), ids=lambda each: f"{each[0].kind}-{each[1]}")
def built_in(request):
    kind, name = request.param
    return kind.named(name)


@pytest.fixture(scope="module")
def kind(built_in):
    return type(built_in)


@pytest.fixture(scope="module")
def labels(kind):
    owners = ["the", "this", "my", "your", "that", "her", "our", "his"]
    return [
        {KINDS[kind][0]: f"{owner} {thing} {phrase}", "sentiment": sentiment}
        for owner, thing, (phrase, sentiment) in product(owners, THINGS.split(), PHRASES.items())
    ]


@pytest.fixture(scope="module")
def examples(kind, labels):
    return kind.label_set(from_python(kind.label_type, labels))


@pytest.fixture(scope="module")
def adapted(kind, built_in, labels):
    return built_in.adapt(labels)


def scores(model, texts=UNSEEN):
    return model.score([KINDS[type(model)][1](text) for text in texts])


def sentiments(model, texts=UNSEEN):
    return [result.sentiment for result in scores(model, texts)]


def test_it_trains_adapts_and_evaluates(kind, built_in, labels, adapted):
    assert sentiments(built_in) != ["positive", "negative"]
    assert sentiments(kind.train(labels)) == sentiments(adapted) == ["positive", "negative"]
    assert adapted.version == kind.train(labels, base=built_in).version
    assert adapted.evaluate(labels) != built_in.evaluate(labels)
    assert {result.model for result in scores(adapted)} == {adapted.version}


def test_it_is_the_same_once_saved_and_is_found_by_name(kind, adapted, tmp_path):
    adapted.save(tmp_path)
    for again in (kind.load(tmp_path), kind.named(str(tmp_path)), kind.of(adapted.stored)):
        again.warm_up()
        assert scores(again) == scores(adapted)
    assert repr(kind.named("starter")) == f"<{kind.__name__} {kind.starter().version}>"
    for other in KINDS.keys() - {kind}:
        with pytest.raises(MoodwireError, match=f"this is a {kind.kind} model"):
            other.load(tmp_path)


def test_wrong_arguments_are_named(kind, labels):
    for call, cause in (
        (lambda: kind.named("startre"), "neither a folder nor the word starter"),
        (lambda: kind.train(labels, base="starter"), "base must be a model"),
        (lambda: kind.train(labels, sede=1), "sede"),
    ):
        with pytest.raises(UsageError, match=cause):
            call()
    with pytest.raises(MoodwireError, match="no labels"):
        kind.train([])


def test_what_the_service_asks_agrees_with_its_scores(kind, built_in, examples, adapted):
    texts = [*UNSEEN, "", "Это был очень хороший фильм"]
    answers = adapted.top_classes(texts)["sentiment"]
    assert list(answers.names) == [name or "" for name in sentiments(adapted, texts)]
    assert set(answers.names) - {""} <= set(adapted.classes["sentiment"])
    assert adapted.knows(tokenize(["the zorp qwzx"])).tolist() == [True, True, False]
    assert bool(adapted.topics) == kind.learns_topics
    assert all(topic.id < adapted.next_topic_id for topic in adapted.topics)
    assert trained_on(adapted.stored, fingerprints(examples.texts)).all()

    before, after = (model.losses(examples) for model in (built_in, adapted))
    assert list(after) == [head for head, rows in examples.labelled().items() if len(rows)] == ["sentiment"]
    assert after["sentiment"].losses.mean() < before["sentiment"].losses.mean()
    assert compare(examples, built_in, built_in, folds=2).heads["sentiment"].verdict == "better"


def test_a_head_can_be_taken_from_another_model(kind, built_in, adapted):
    restored = adapted.with_heads_of(built_in, ["sentiment"])
    texts = [*UNSEEN, *PROBES]
    assert sentiments(restored, texts) == sentiments(built_in, texts)


def test_adapting_retraining_and_refreshing_carry_along_the_parts_that_they_do_not_know(
    kind, built_in, examples
):
    stored, part = built_in.stored, np.arange(6, dtype=np.int8)
    base = kind.of(
        replace(stored.with_arrays({"later.weights": part}), details={**stored.details, "later": 7})
    )
    report, promoted = Retraining(examples, [], base, base).run()
    _, refreshed = Retraining(examples, [], base, promoted).run(learn=False, refresh=True)
    assert report.outcome == "promoted"
    for model in (base.adapt(examples), promoted, refreshed):
        assert (model.stored.details["later"], model.stored.arrays["later.weights"].tolist()) == (
            7,
            part.tolist(),
        )
        assert sentiments(model) == ["positive", "negative"]
