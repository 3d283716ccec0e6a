import multiprocessing
import pickle

import numpy as np
import pytest

import moodwire
from moodwire.encoder.conversion import convert
from moodwire.encoder.model import MOST_PIECES, PIECE_TOKENS, Encoder
from moodwire.messages.posts import SENTIMENTS
from tests.tiny_transformers import tiny_classifier, tiny_tokenizer


@pytest.fixture(scope="module")
def encoder():
    return convert(*tiny_classifier(), tiny_tokenizer(), SENTIMENTS, ["en"], mean_pooling=True)


def test_a_vector_does_not_depend_on_its_batch_or_the_cores(encoder):
    rng = np.random.default_rng(0)
    words = ["late", "again", "thanks", "so", "good", "Akku", "!", "😡", "不卡"]
    texts = [" ".join(rng.choice(words, size)) for size in [*rng.integers(0, 12, 40), 150]]
    together = encoder.vectors(texts)
    moodwire.use_cores(1)
    try:
        on_one_core = Encoder.of(encoder.stored)
        assert np.array_equal(np.vstack([on_one_core.vectors([text]) for text in texts]), together)
    finally:
        moodwire.use_cores(None)


def test_a_long_text_is_read_in_bounded_pieces_that_include_its_start_and_end(encoder):
    text = "a word " * 14_000 + "end"
    [encoded] = encoder.read([text])
    assert len(encoded.states) <= MOST_PIECES * PIECE_TOKENS
    assert encoded.mean_over([(0, 1)]) is not None
    assert encoded.mean_over([(len(text) - 3, len(text))]) is not None
    assert encoded.mean_over([(5_000, 5_020)]) is None


def test_spans_count_code_points_in_the_text_as_given(encoder):
    [encoded] = encoder.read(["😡 \ud83d A b"])
    assert np.array_equal(encoded.mean_over([(4, 5)]), encoded.states[-3])


def test_a_repeated_text_has_the_vector_of_a_fresh_reading(encoder):
    texts = ["once", "twice", "twice", "Twice?", "once"]
    for _ in range(2):
        assert np.array_equal(encoder.vectors(texts), [text.vector for text in encoder.read(texts)])


def test_no_texts_give_no_vectors(encoder):
    assert encoder.vectors([]).shape == (0, encoder.width)


def test_an_encoder_that_is_in_use_survives_pickling_and_a_fork(encoder):
    expected = encoder.vectors(["late again"])
    assert np.array_equal(pickle.loads(pickle.dumps(encoder)).vectors(["late again"]), expected)
    context = multiprocessing.get_context("fork")
    results = context.Queue()
    child = context.Process(
        target=lambda: results.put(next(encoder.read(["late again"])).vector), daemon=True
    )
    child.start()
    assert np.array_equal(results.get(timeout=60), expected[0])
    child.join()
