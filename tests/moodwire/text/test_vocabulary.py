import random

import numpy as np
import pytest

from moodwire import PostModel
from moodwire.numerics.hash_table import first_places
from moodwire.text.language import EMPTY, OK, UNREADABLE
from moodwire.text.tokens import tokenize
from moodwire.text.vocabulary import Vocabulary
from moodwire.text.words import rows_with_hashtags


@pytest.fixture(scope="module")
def english():
    return PostModel.starter().reader.vocabulary


def status(vocabulary, text):
    tokens = tokenize([text])
    return vocabulary.language.statuses(tokens, vocabulary.find(tokens))[0]


def test_a_stretched_word_is_found_under_its_plain_spelling():
    vocabulary = Vocabulary.learn(tokenize(["good god god love hello loooove"]))
    rows = vocabulary.find(tokenize(["gooood looooveee heeellooo"]))
    assert [vocabulary.words[row] for row in rows] == ["good", "love", "hello"]


def test_a_run_on_hashtag_is_split_and_its_neighbours_stay_put(english):
    tokens, rows = rows_with_hashtags(
        english.lookup, tokenize(["so #tiredofwaiting now", "#xqzvk", "#mondaymorning"])
    )
    assert tokens.words() == [
        *("so", "#tiredofwaiting", "tired", "of", "waiting", "now"),
        *("#xqzvk", "xqzvk", "#mondaymorning", "monday", "morning"),
    ]
    assert tokens.bounds.tolist() == [0, 6, 8, 11]
    assert (tokens.spellings.hashes() == tokens.hashes).all()
    assert (english.table.find(tokens.hashes) == rows).all()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("...", EMPTY),
        ("@ada 12 https://example.com", EMPTY),
        ("🦩", OK),
        ("ugh", OK),
        ("Zendesk and Okta both down", OK),
        ("we had 寿司 for lunch today", OK),
        ("Je ne suis pas du tout satisfait de cette commande", UNREADABLE),
        ("Non funziona niente da quando ho aggiornato 😡", UNREADABLE),
        ("这个 iPhone 真的很好用", UNREADABLE),
        ("ممتاز", UNREADABLE),
    ],
)
def test_the_starter_reads_english_alone(english, text, expected):
    assert status(english, text) == expected


def test_a_vocabulary_reads_the_language_that_it_learned():
    rng = random.Random(0)
    words = [
        "сервис",
        "очень",
        "хороший",
        "плохой",
        "быстро",
        "доставка",
        "снова",
        "сломался",
        "телефон",
        "работает",
        "отлично",
        "спасибо",
    ]
    russian = Vocabulary.learn(tokenize([" ".join(rng.sample(words, 5)) for _ in range(200)]))
    assert status(russian, "телефон работает очень медленно") == OK
    assert status(russian, "the phone is very slow") == UNREADABLE


def test_first_places_are_those_that_a_dictionary_finds():
    keys = np.random.default_rng(0).integers(300, size=1000, dtype=np.uint64) << np.uint64(8)
    firsts = {}
    assert first_places(keys).tolist() == [firsts.setdefault(key, at) for at, key in enumerate(keys.tolist())]
