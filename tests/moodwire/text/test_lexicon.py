import numpy as np
import pytest
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

from moodwire.text.lexicon import Lexicon, lexicon_features
from moodwire.text.misspellings import with_misspellings
from moodwire.text.tokens import tokenize
from moodwire.text.vocabulary import Vocabulary


@pytest.fixture(scope="module")
def lexicon():
    return Lexicon.from_vader()


@pytest.fixture(scope="module")
def valence(lexicon):
    return lambda text: float(lexicon_features(lexicon.lookup, tokenize([text])).valence.sum())


def test_words_have_vaders_valences(valence):
    theirs = SentimentIntensityAnalyzer().lexicon
    for word in ("superb", "dreadful", "okay", ":("):
        assert valence(word) == pytest.approx(theirs[word])


@pytest.mark.parametrize("text", ["not tasty", "isnt very tasty", "I don't think this is a tasty one"])
def test_a_negation_turns_what_follows(valence, text):
    assert valence(text) < 0


@pytest.mark.parametrize(
    "text", ["no, tasty", "not mine. tasty", "not only tasty", "no one two three four tasty", "not yet 😋"]
)
def test_a_negation_has_an_end(valence, text):
    assert valence(text) > 0


def test_stress_and_doubt_scale_a_word(valence):
    assert 0 < valence("slightly tasty") < valence("tasty") < valence("very tasty") < valence("very TASTY")


def test_what_follows_but_outweighs_what_precedes_it(valence):
    assert valence("good but bad") < valence("good and bad") < 0 < valence("bad but good")


def test_nothing_carries_over_to_the_next_text(lexicon):
    lexical = lexicon_features(lexicon.lookup, tokenize(["but not very", "good", "but"]))
    assert lexical.valence[3] == lexical.prior[3] > 0


def test_slips_of_a_common_word_share_its_valence_unless_they_are_words(lexicon):
    vocabulary = Vocabulary.learn(tokenize(["wonderful terrible tarrible"] * 20))
    lexical = lexicon_features(
        with_misspellings(lexicon, vocabulary).lookup, tokenize(["wonderful wondreful terible tarrible"])
    )
    assert lexical.prior[0] == lexical.prior[1]
    assert np.sign(lexical.prior).tolist() == [1, 1, -1, 0]
