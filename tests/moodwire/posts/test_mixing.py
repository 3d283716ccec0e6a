import json
from pathlib import Path

import msgspec
import numpy as np
import pytest

from moodwire import PostModel
from moodwire.encoder.conversion import convert
from moodwire.messages.posts import SENTIMENTS
from moodwire.posts.tme.consistency import consistent
from tests.tiny_transformers import forward, tiny_classifier, tiny_tokenizer


@pytest.fixture(scope="module")
def imported():
    return PostModel.from_encoder(convert(*tiny_classifier(), tiny_tokenizer(), SENTIMENTS, ["en"]), {})


def test_a_model_made_of_an_encoder_gives_its_classifiers_sentiment(imported, tmp_path):
    imported.save(tmp_path)
    score = PostModel.load(tmp_path).score("the parcel came late")
    _, expected = forward(tiny_classifier()[0], "bert", tiny_tokenizer().encode("the parcel came late").ids)
    assert list(score.polarity.values()) == pytest.approx(expected, abs=0.03)
    assert score.emotions is None
    assert [score.status for score in imported.score(["Это ужасно", " "])] == ["unreadable", "empty"]


def test_adapting_learns_from_the_encoder_what_words_cannot_tell(imported):
    """To TME all handles are one word, so only the encoder can tell these apart."""
    labels = [
        {"text": f"@{letter * 9} it is number {number}", "emotions": name}
        for number in range(30)
        for letter, name in (("a", "calm"), ("z", "cross"))
    ]
    model = PostModel.train(labels, base=imported)
    texts = [f"@{letter * 9} it is number {number}" for number in (55, 71) for letter in "az"]
    assert [score.emotion for score in model.score(texts)] == ["calm", "cross"] * 2
    assert [score.polarity for score in model.score(texts)] == [
        score.polarity for score in imported.score(texts)
    ]


def test_emotions_stay_if_they_imply_the_sentiment_and_follow_it_if_not():
    rates = np.array([[0.9, 0.0, 0.0], [0.1, 1.0, 0.0], [0.0, 0.0, 1.0]], np.float32)
    anger_calm_joy = np.array([[0.0, 1.0, 0.0], [0.01, 0.01, 0.98]], np.float32) + 1e-6
    assert consistent(anger_calm_joy, anger_calm_joy @ rates.T, rates) == pytest.approx(
        anger_calm_joy, abs=0.01
    )
    negative = np.array([[0.5, 0.1, 0.4]] * 2, np.float32)
    assert consistent(anger_calm_joy, negative, rates).argmax(axis=1).tolist() == [0, 0]


def test_a_model_stored_by_0_2_0_scores_as_it_did():
    folder = Path(__file__).with_name("format_1")
    model = PostModel.load(folder)
    for text, expected in json.loads((folder / "scores.json").read_bytes()).items():
        found = msgspec.to_builtins(model.score(text))
        assert json.loads(json.dumps({field: found[field] for field in expected})) == expected
