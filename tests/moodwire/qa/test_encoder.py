"""What the encoder adds to a Q&A model."""

import numpy as np
import pytest

from moodwire.qa.encoded import MOST_CLAUSES
from moodwire.qa.model import QAModel
from moodwire.qa.reader import PairTexts
from moodwire.text.sentences import sentence_spans

HOTEL = "The breakfast was wonderful. The gym was tiny and dirty."


def scored(model, answer, question=""):
    return model.score([{"question": question, "answer": answer}])[0]


def topics(result):
    return {word.text: word.sentiment for word in result.keywords if word.kind == "topic"}


@pytest.mark.parametrize(
    ("question", "answer", "sentiment"),
    [
        ("How is the breakfast?", HOTEL, "positive"),
        ("How is the gym?", HOTEL, "negative"),
        ("How is the hotel?", HOTEL, "mixed"),
        ("How is the pool?", HOTEL, "mixed"),
        ("", HOTEL, "mixed"),
        ("How is the breakfast?", "Delicious. The gym is awful though. I hated it.", "positive"),
        ("How is the breakfast?", "Breakfast was great and the gym was awful.", "positive"),
        ("How is the breakfast?", "Breakfast was tasty but the eggs were horrible.", "mixed"),
        ("How are the zippers?", "I love the colour. The zipper is terrible.", "negative"),
        ("How is this tent?", "The tent is great. The zipper is terrible.", "mixed"),
        ("Wie ist das Frühstück?", "Das Frühstück war super, aber das Zimmer war schmutzig.", "positive"),
        ("屏幕怎么样", "屏幕很清晰，但是电池很差", "positive"),
    ],
)
def test_the_answers_sentiment_follows_what_was_asked(starter, question, answer, sentiment):
    result = scored(starter, answer, question)
    assert result.sentiment == sentiment
    assert result.confidence > 0.4
    assert {part.sentiment for part in result.sentences} >= {"positive", "negative"}


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (HOTEL, {"breakfast": "positive", "gym": "negative"}),
        ("Great screen, awful speakers.", {"screen": "positive", "speakers": "negative"}),
        ("I love it. It ships with two filters.", {"filters": "neutral"}),
        ("Very comfortable, and lovely leather too.", {"leather": "positive"}),
        (
            "La cámara es excelente pero el cargador es malísimo.",
            {"cámara": "positive", "cargador": "negative"},
        ),
    ],
)
def test_topics_are_things_and_each_has_a_sentiment(starter, answer, expected):
    assert topics(scored(starter, answer)) == expected


@pytest.mark.parametrize(
    ("answer", "sentiment"),
    [
        ("I cannot recommend it enough.", "positive"),
        ("Honestly we can't recommend this blender enough!", "positive"),
        ("I cannot recommend it.", "negative"),
        ("It is not good enough.", "negative"),
        ("They never answered my emails.", "negative"),
        ("质量很好，非常满意", "positive"),
        ("Je suis très déçu par cet achat.", "negative"),
    ],
)
def test_it_reads_idioms_and_other_languages(starter, answer, sentiment):
    assert scored(starter, answer).sentiment == sentiment


def test_the_english_lexicon_is_kept_from_other_languages(starter):
    result = scored(starter, "Die Lieferung war wirklich schnell und die Verpackung war ausgezeichnet.")
    assert result.sentiment == "positive"
    assert [word.text for word in result.keywords if word.kind == "opinion"] == []


def test_the_encoder_reads_only_so_far_and_the_words_judge_the_rest(starter):
    answer = "It is black. " * MOST_CLAUSES + "It is awful, terrible junk."
    read = starter.reader.read(PairTexts([""], [answer], [sentence_spans(answer)]))
    assert read.features.any(axis=1).tolist() == [True] * MOST_CLAUSES + [False]
    assert scored(starter, answer).sentences[-1].sentiment == "negative"


def test_a_new_model_can_have_the_encoder_which_it_names_and_does_not_copy(starter, tmp_path):
    said = {"positive": ["I love it", "It is great"], "negative": ["I hate it", "It is awful"]}
    labels = [
        {"answer": text + end, "sentiment": side} for side in said for text in said[side] for end in ".!"
    ]
    QAModel.train(labels, encoder=True).save(tmp_path)
    model, plain = QAModel.load(tmp_path), QAModel.train(labels)
    assert (model.encoder, model.stored.format) == (starter.encoder, 2)
    assert (plain.encoder, plain.stored.format) == (None, 1)
    assert sum(file.stat().st_size for file in tmp_path.iterdir()) < 1_000_000
    german = ["Das ist wirklich wunderbar", "Das ist wirklich schrecklich"]
    assert [scored(model, text).sentiment for text in german] == ["positive", "negative"]


def test_heads_bring_their_encoder_along(starter, fast):
    for model, other in (starter, fast), (fast, starter):
        assert not model.can_mix_heads_with(other)
        taken = QAModel.of(model.with_heads_of(other, list(other.classes)).stored)
        assert taken.encoder is other.encoder
        assert (
            scored(taken, HOTEL, "How is the gym?").sentiment
            == scored(other, HOTEL, "How is the gym?").sentiment
        )
        assert np.isin(taken.sentiment.keys, other.sentiment.keys).all()
