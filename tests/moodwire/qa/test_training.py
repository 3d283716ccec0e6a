import numpy as np
import pytest

from moodwire.errors import BadRecordError, MoodwireError
from moodwire.qa.model import QAModel


@pytest.fixture(scope="module")
def unseen(invented):
    return invented(100, "sentiment", "sentences", "keywords", seed=9)


@pytest.mark.parametrize(
    "fields", [("sentences", "sentences"), ("sentiment", "sentiment"), ("sentiment", "sentences")]
)
def test_sentences_are_learned_from_either_kind_of_label_or_a_mix(invented, unseen, fields):
    model = QAModel.train(invented(100, fields[0]) + invented(100, fields[1], seed=1))
    evaluation = model.evaluate(unseen)
    assert evaluation.sentences.sentiment.macro_f1 > 0.95
    assert evaluation.answers.sentiment.classes["mixed"].f1 > 0.95


def test_topics_of_several_words_are_learned(invented, unseen):
    assert QAModel.train(invented(40, "sentiment", "keywords")).evaluate(unseen).keywords.f1 > 0.95


def test_the_question_decides_what_a_bare_reply_means_in_any_language():
    meanings = {
        ("好看吗", "是的"): "positive",
        ("好看吗", "不是"): "negative",
        ("掉色吗", "是的"): "negative",
        ("掉色吗", "不是"): "positive",
    }
    labels = [{"question": q, "answer": a, "sentiment": meaning} for (q, a), meaning in meanings.items()]
    model = QAModel.train(label | {"id": row} for row, label in enumerate(labels * 10))
    assert [result.sentiment for result in model.score(labels)] == list(meanings.values())


def test_adapting_adds_new_words_and_keeps_the_rest(built_in, invented, unseen):
    adapted = QAModel.train(invented(60, "sentiment"), base=built_in)
    assert built_in.evaluate(unseen).answers.sentiment.accuracy < 0.6
    assert adapted.evaluate(unseen).answers.sentiment.accuracy > 0.85
    assert np.array_equal(adapted.keywords.weights, built_in.keywords.weights)
    assert adapted.details["base"] == built_in.version
    pairs = [
        {"answer": "I love it, it is wonderful."},
        {"question": "Does it leak?", "answer": "Yes, a lot."},
    ]
    assert [result.sentiment for result in adapted.score(pairs)] == ["positive", "negative"]


def test_keywords_alone_leave_a_bases_sentiment_untouched(built_in, invented):
    adapted = QAModel.train(invented(10, "keywords"), base=built_in)
    assert np.array_equal(adapted.sentiment.weights, built_in.sentiment.weights)
    assert np.array_equal(adapted.shares, built_in.shares)


def test_a_saved_model_gives_the_same_results(invented, unseen, tmp_path):
    model = QAModel.train(invented(30, "sentences", "keywords"))
    model.save(tmp_path)
    assert QAModel.load(tmp_path).score(unseen) == model.score(unseen)


def test_a_corrected_or_deleted_label_counts_for_nothing(invented):
    labels = invented(20, "sentiment")
    wrong = [labels[0] | {"sentiment": "mixed"}, {"id": "gone", "answer": "x", "sentiment": "neutral"}]
    assert (
        QAModel.train([*wrong, *labels, {"id": "gone", "deleted": True}]).version
        == QAModel.train(labels).version
    )


def test_labels_that_no_path_can_give_or_that_have_no_words_do_no_harm(invented, unseen):
    odd = [
        {"answer": text, "sentiment": "mixed", "keywords": []} for text in ("one clause", "", " ", "`code`")
    ]
    assert (
        QAModel.train(invented(150, "sentiment", "keywords") + odd)
        .evaluate(unseen)
        .answers.sentiment.accuracy
        > 0.9
    )


def test_two_labels_are_enough_to_train_on():
    labels = [{"answer": "good", "sentiment": "positive"}, {"answer": "", "sentiment": "negative"}]
    assert QAModel.train(labels).score(labels)[1].status == "empty"


@pytest.mark.parametrize(
    ("labels", "cause"),
    [([], "no labels"), ([{"answer": "Good.", "sentiment": "positive"}], "at least two sentiments")],
)
def test_labels_that_can_teach_nothing_are_refused(labels, cause):
    with pytest.raises(MoodwireError, match=cause):
        QAModel.train(labels)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({}, "needs sentiment, sentences or keywords"),
        ({"sentiment": "happy"}, "sentiment: not one of"),
        ({"sentences": [{"start": 0, "end": 7}]}, "0 to 7 does not fit the answer, whose plain text has 6"),
        ({"keywords": [{"start": -1, "end": 2}]}, "keywords: the span -1 to 2 does not fit"),
        ({"keywords": [{"start": 2, "end": 2}]}, "does not end after its start"),
        ({"sentences": [{"start": 2, "end": 6}, {"start": 0, "end": 3}]}, "0 to 3 and 2 to 6 overlap"),
        (
            {"answer": "<b>Good</b>", "format": "html", "sentences": [{"start": 3, "end": 7}]},
            "plain text has 4",
        ),
    ],
)
def test_a_bad_label_is_refused_with_its_cause(fields, cause):
    with pytest.raises(BadRecordError, match=cause):
        QAModel.train([{"answer": "Good 👍"} | fields])


@pytest.mark.parametrize(("name", "least"), [("finegrained", 0.56), ("qasc-shoe", 0.68)])
def test_real_labels_reach_their_quality(dataset, name, least):
    evaluation = QAModel.train(dataset(f"qa/{name}.train")).evaluate(dataset(f"qa/{name}.test"))
    assert (evaluation.answers or evaluation.sentences).sentiment.macro_f1 >= least
