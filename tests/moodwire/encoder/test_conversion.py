import numpy as np
import pytest
from scipy.special import softmax

from moodwire.encoder.conversion import convert
from moodwire.encoder.model import Encoder
from moodwire.encoder.quantization import to_four_bits, unpacked
from moodwire.errors import MoodwireError
from moodwire.messages.posts import SENTIMENTS
from moodwire.storage import Stored
from tests.tiny_transformers import forward, tiny_classifier, tiny_tokenizer

TEXTS = ["", "late again", "The parcel came on Monday, thank you!", "x " * 120]


@pytest.mark.parametrize("family", ["bert", "roberta"])
def test_an_encoder_agrees_with_a_plain_forward_pass(family):
    weights, config = tiny_classifier(family)
    encoder = convert(weights, config, tiny_tokenizer(), SENTIMENTS, ["en"])
    chances = softmax(encoder.sentiment_logits(encoder.vectors(TEXTS)), axis=1)
    for text, encoded, found in zip(TEXTS, encoder.read(TEXTS), chances, strict=True):
        states, expected = forward(weights, family, tiny_tokenizer().encode(text).ids)
        assert encoded.states == pytest.approx(states, abs=0.12)
        assert found == pytest.approx(expected, abs=0.03)


def test_classes_that_mean_the_same_are_added_up_and_a_missing_one_gets_nothing():
    weights, config = tiny_classifier(classes=3)
    encoder = convert(weights, config, tiny_tokenizer(), ["positive", "negative", "positive"], ["en"])
    _, (first, second, third) = forward(weights, "bert", tiny_tokenizer().encode("late").ids)
    found = softmax(encoder.sentiment_logits(encoder.vectors(["late"]))[0])
    assert found == pytest.approx([second, 0, first + third], abs=0.03)


def test_four_bits_lose_about_a_tenth_of_normal_weights():
    matrix = np.random.default_rng(0).normal(size=(50, 384)).astype(np.float32)
    codes, scales = to_four_bits(matrix)
    assert codes.shape == (50, 192)
    assert np.std(unpacked(codes) / scales[:, None] - matrix) < 0.11


def test_a_model_holds_an_imported_encoder_whole():
    encoder = convert(*tiny_classifier(), tiny_tokenizer(), SENTIMENTS, ["en"])
    model = Stored.from_files(Stored("posts", 2, *encoder.reference()).files())
    assert np.array_equal(Encoder.held_by(model).vectors(TEXTS), encoder.vectors(TEXTS))


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"model_type": "gpt2"}, "type is gpt2"), ({"hidden_act": "relu"}, "hidden_act is relu")],
)
def test_another_architecture_is_refused_by_name(change, cause):
    weights, config = tiny_classifier()
    with pytest.raises(MoodwireError, match=cause):
        convert(weights, config | change, tiny_tokenizer(), SENTIMENTS, ["en"])


def test_a_model_with_no_classifier_is_refused():
    weights, config = tiny_classifier()
    del weights["classifier.weight"]
    with pytest.raises(MoodwireError, match="not a text classifier"):
        convert(weights, config, tiny_tokenizer(), SENTIMENTS, ["en"])
