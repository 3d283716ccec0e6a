import itertools
import random
from dataclasses import replace

import numpy as np
import pytest

from moodwire import PostModel
from moodwire.text.tokens import tokenize
from moodwire.text.vocabulary import Vocabulary
from moodwire.topics import gibbs
from moodwire.topics.inference import infer
from moodwire.topics.model import TopicModel
from moodwire.topics.stop_words import STOP_WORDS

THEMES = [
    "battery charger cable screen phone",
    "flight airport luggage gate pilot",
    "pizza cheese oven dough basil",
]


@pytest.fixture(scope="module")
def model():
    rng = random.Random(0)
    posts = [f"@ada the {' '.join(rng.sample(theme.split(), 4))} www.example.com" for theme in THEMES * 100]
    labels = [{"text": "fine", "sentiment": "positive"}, {"text": "poor", "sentiment": "negative"}]
    return PostModel.train(labels, unlabelled=posts, topics=3)


def test_planted_topics_are_found_in_unlabelled_posts(model):
    assert {frozenset(topic.words) for topic in model.topics} == {
        frozenset(theme.split()) for theme in THEMES
    }
    assert set(model.score("my luggage missed the flight").topics[0].name.split()) <= set(THEMES[1].split())


def test_a_texts_topics_are_the_mean_of_its_biterms_posteriors(model):
    topics, words = model.reader.topics, ["battery", "cable", "pizza", "gate"]
    counts = topics.word_topic_counts
    theta = counts.sum(axis=0) / 2 + gibbs.alpha(3)
    phi = (counts + gibbs.BETA) / (counts + gibbs.BETA).sum(axis=0)
    phi_of = {topics.vocabulary.words[row]: phi[place] for place, row in enumerate(topics.rows)}
    joints = np.array([theta * phi_of[a] * phi_of[b] for a, b in itertools.combinations(words, 2)])
    expected = (joints / joints.sum(axis=1, keepdims=True)).mean(axis=0)

    mix = model.reader.read(tokenize([" and the ".join(words)])).mix
    assert mix.shares[0] == pytest.approx(expected, abs=1e-5)
    assert mix.strongest[0].tolist() == np.argsort(-expected).tolist()


def test_one_word_has_a_topic_and_none_has_none(model):
    assert [len(score.topics) for score in model.score(["pizza", "the fine"])] == [1, 0]


def test_the_starters_topics_are_named_by_words_that_say_something():
    words = {word for topic in PostModel.starter().topics for word in topic.words}
    assert not words & STOP_WORDS
    assert all(word.isalnum() for word in words)


def test_a_strict_model_names_no_topic_for_a_word_that_is_far_down_its_list():
    words = [f"word{letter}" for letter in "abcdefghijklmnop"]
    tokens = tokenize([" ".join(words)])
    vocabulary = Vocabulary.learn(tokens)
    counts = np.arange(len(words), 0, -1, dtype=np.float32)[:, None] ** 2
    strict = TopicModel.of_counts(vocabulary, vocabulary.find(tokens), counts, window=5)
    texts = tokenize(["wordj", "wordk", "wordk wordl wordm"])
    for model, expected in ((strict, [0, -1, 0]), (replace(strict, strict=False), [0, 0, 0])):
        stored = TopicModel.from_arrays(model.arrays(), vocabulary)
        assert infer(stored.lookup, texts, vocabulary.find(texts)).strongest[:, 0].tolist() == expected
