import random

import numpy as np
import pytest

from moodwire.numerics.hash_table import Table
from moodwire.text import scanner
from moodwire.text.tokens import CAPITALISED, SHOUTED, STRETCHED, TAGGED, Spellings, tokenize

PIECES = [*"ab AZ09'’*#@:;=()<>/\\._-^!&,\n\x00\u200b\u0301\ufe0f😀🇩🇪映がﷺ½ß\ud83d\U000e0041\U00020000"]
PIECES += ["http://", "www.", ".com", "&amp;", "&#x1F600;", "'s", "u/"]


def words(text):
    return tokenize([text]).words()


def random_texts(seed, count):
    rng = random.Random(seed)
    return ["".join(rng.choices(PIECES, k=rng.randrange(12))) for _ in range(count)]


@pytest.mark.parametrize(
    ("written", "plain"),
    [
        ("WON’T", "won't"),
        ("wont im youre", "won't I'm you're"),
        ("𝐛𝐨𝐥𝐝 ｗｉｄｅ ﬁne Ⓐ", "bold wide fine a"),
        ("na\u0308ive", "näive"),
        ("so\u00adft\u2060ly\ufeff", "softly"),
        ("a\u00a0b\u3000c\r\nd", "a b c d"),
        ("👋🏿 ☀️", "👋 ☀"),
        ("tom &amp; co &gt;:( &amp;lt;3 &#39;x&#39;", "tom & co >:( <3 'x'"),
        (":-))) ;-)", ":) ;)"),
        ("yessss!!!!!", "yess!!"),
        ("see www.example.org/awful?x=1", "see https://example.com"),
        ("example.com or example.de/worst", "http://a.b or http://c.d"),
        ("write to hate.you@example.org", "write to http://a.b"),
        ("@so_sad@example.social @ada.example.social u/angry", "@a @b @c"),
    ],
)
def test_ways_to_write_one_thing_give_the_same_tokens(written, plain):
    assert tokenize([written]).hashes.tolist() == tokenize([plain]).hashes.tolist()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("late.Again,sadly", "late . again , sadly"),
        ("I'll be ill", "i'll be ill"),
        ("Acme's, it's", "acme 's , its"),
        ("f**k *this*", "f**k * this *"),
        ("1,000.50 at 10:30, 10/10", "1,000.50 at 10:30 , 10 / 10"),
        ("done:) oh:'( ^_^ (: <3", "done :) oh :'( ^_^ (: <3"),
        ("note:done f(x): <30", "note : done f ( x ) : < 30"),
        ("yay🎉🎉🇩🇪🇫🇷", "yay 🎉 🎉 🇩🇪 🇫🇷"),
        ("#NYCMarathon2027 #so_good C#", "#nycmarathon2027 nyc marathon 2027 #so_good so good c #"),
        ("很好用，ok。", "很 好 用 , ok ."),
        ("(at https://example.com/a).", "( at :// ) ."),
    ],
)
def test_texts_are_split_as_a_reader_would(text, expected):
    assert words(text) == expected.split()


def test_flags_say_how_a_word_was_written():
    tokens = tokenize(["plain Name LOUD looong #tag"])
    assert tokens.flags.tolist() == [0, CAPITALISED, CAPITALISED | SHOUTED, STRETCHED, 0, TAGGED]
    assert tokens.kinds.tolist() == [scanner.WORD] * 4 + [scanner.HASHTAG, scanner.WORD]


def test_spans_point_into_the_text_as_it_was_given():
    text = "😀 &amp; 𝐛𝐨𝐥𝐝 ﬁt don’t"
    tokens = tokenize(["first", text])
    assert [text[a:b] for a, b in zip(tokens.starts[1:], tokens.ends[1:], strict=True)] == [
        *("😀", "&", "𝐛𝐨𝐥𝐝", "ﬁt", "don’t")
    ]


def test_a_text_is_read_alike_alone_and_in_any_batch():
    texts = random_texts(0, 3000)
    together = tokenize(texts)
    assert (together.spellings.hashes() == together.hashes).all()
    for text, start, end in zip(texts, together.bounds[:-1], together.bounds[1:], strict=True):
        alone = tokenize([text])
        assert alone.hashes.tolist() == together.hashes[start:end].tolist(), text
        assert ((alone.starts >= 0) & (alone.starts < alone.ends) & (alone.ends <= len(text))).all(), text


def test_hashes_never_change_since_stored_models_are_keyed_by_them():
    assert Spellings.of(["good"]).hashes().tolist() == [17186226024654780348]


def test_the_table_agrees_with_a_dictionary():
    keys = np.random.default_rng(0).integers(2**64, size=20_000, dtype=np.uint64)
    rows = {key: row for row, key in enumerate(keys[:8000].tolist())}
    assert Table(keys[:8000]).find(keys).tolist() == [rows.get(key, -1) for key in keys.tolist()]
    assert Table(keys[:0]).find(keys[:3]).tolist() == [-1, -1, -1]
