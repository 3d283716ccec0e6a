from dataclasses import replace
from itertools import product

import pytest

from moodwire import PostModel
from moodwire.encoder.conversion import convert
from moodwire.messages.posts import SENTIMENTS
from moodwire.posts import languages
from moodwire.posts.languages import KnownLanguages
from moodwire.posts.mixing import EncoderMix
from moodwire.retraining.probes import PROBES
from moodwire.text.tokens import tokenize
from tests.tiny_transformers import tiny_classifier, tiny_tokenizer

GERMAN = ["Akku defekt", "Sehr gut", "Die Lieferung kam leider drei Tage zu spät"]
FINNISH, SWAHILI = "Huono palvelu", "Mzigo wangu haujafika hadi leo"
ENGLISH = ["meh", "luv it", "5/5 stars", "👍", ":o)", "Giuseppe Verdi", "so slooow smh", "thx m8", "haha"]


def knowing(known):
    fast = PostModel.named("fast")
    return PostModel.from_parts(replace(fast.reader, languages=known), fast.heads, None, {})


@pytest.fixture(scope="module")
def fast():
    return knowing(KnownLanguages(("en",), ("en",)))


def with_encoder(*names):
    return PostModel.from_encoder(convert(*tiny_classifier(), tiny_tokenizer(), SENTIMENTS, names), {})


def statuses(model, texts):
    return [score.status for score in model.score(texts)]


def test_a_result_names_the_language_whatever_its_status(fast):
    expected = {
        "The parcel came two days early": "en",
        "@acme_help Pésimo servicio https://example.com/the/best/shop #NeverAgain": "es",
        "Это ужасно": "ru",
        "배송이 너무 늦어요": "ko",
        "ありがとう": "ja",
        "mujhe ye phone bilkul pasand nahi hai": "hi",
        FINNISH: "fi",
        SWAHILI: None,
        "👍": None,
        "": None,
        "half a pair \ud83d of surrogates": "en",
    }
    assert {text: fast.score(text).language for text in expected} == expected
    assert [score.language for score in fast.score(list(expected))] == list(expected.values())


def test_short_foreign_posts_are_unreadable_and_short_english_is_not(fast):
    assert set(statuses(fast, [*GERMAN, FINNISH, SWAHILI, "plus jamais"])) == {"unreadable"}
    assert set(statuses(fast, ENGLISH)) == {"ok"}


def test_the_detector_is_not_asked_about_plain_english(fast, monkeypatch):
    monkeypatch.delattr(languages, "guess_languages")
    assert fast.score("I have been waiting for my order since Monday").language == "en"


def test_a_model_stored_with_no_languages_keeps_its_vocabularys_verdicts():
    old, texts = knowing(KnownLanguages()), [*GERMAN, FINNISH, *ENGLISH]
    assert "languages" not in old.stored.arrays
    assert old.predict(texts).statuses.tolist() == old.word_scores(tokenize(texts)).statuses.tolist()
    assert old.score(GERMAN[-1]).language == "de"


def test_an_encoder_reads_its_own_languages_and_no_others():
    english, others = "The parcel came two days early", [FINNISH, SWAHILI, "배송이 너무 늦어요", "ល្អណាស់"]
    assert set(statuses(with_encoder("en", "de"), [*GERMAN, english, *ENGLISH])) == {"ok"}
    assert set(statuses(with_encoder("en", "de"), others)) == {"unreadable"}
    assert statuses(with_encoder("de"), [GERMAN[0], "👍", english]) == ["ok", "ok", "unreadable"]


def test_no_router_keeps_german_from_the_encoder():
    model, texts = with_encoder("en", "de"), [*GERMAN, "The parcel came two days early"]
    never = model.heads.weights[:20, :1] * 0
    tokens = tokenize(texts)
    scores = model.word_scores(tokens)
    picks = EncoderMix(model.encoder, never).picks(scores, model.languages_of(tokens, scores)).tolist()
    assert (picks[:3], picks[-1]) == ([True] * 3, False)


@pytest.mark.parametrize(
    ("things", "phrases", "language"),
    [
        (
            ["puhelin", "palvelu", "toimitus", "ruoka", "hotelli", "sovellus", "akku", "kauppa"],
            ["on todella huono", "oli aivan surkea", "on erittäin hyvä", "oli aivan mahtava"],
            "fi",
        ),
        (
            ["simu hii", "huduma yenu", "mzigo wangu", "chakula chenu", "gari hili", "duka lenu"] * 2,
            ["ni mbaya kabisa", "haifanyi kazi vizuri", "ni nzuri kupindukia", "imenifurahisha mno"],
            None,
        ),
    ],
    ids=["fi", "sw"],
)
def test_labels_teach_a_language_whether_or_not_it_can_be_named(fast, things, phrases, language):
    labels = [
        {"text": f"{thing} {phrase} {number}", "sentiment": "negative" if place < 2 else "positive"}
        for number, (thing, (place, phrase)) in enumerate(product(things, enumerate(phrases)))
    ] * 2
    labels = [label | {"id": str(number)} for number, label in enumerate(labels)]
    adapted = fast.adapt(labels)
    for model in (adapted, PostModel.train(labels)):
        score = model.score(f"{things[1]} {phrases[0]}!")
        assert (score.sentiment, score.language) == ("negative", language)
        assert model.score(GERMAN[-1]).status == "unreadable"
    assert adapted.predict(PROBES).ok.all()
    assert adapted.score("The parcel came two days early").language == "en"
