import numpy as np
import pytest

import moodwire
from moodwire import PostModel
from moodwire.encoder.model import Encoder
from moodwire.retraining.probes import PROBES
from moodwire.storage import STARTERS
from moodwire.text.tokens import tokenize
from recipes.sets import EXAMPLES, is_held_out

COMPLAINTS_AND_PRAISE = {
    "es": ("El pedido llegó roto y nadie contesta", "Me encanta, funciona de maravilla"),
    "de": ("Das Gerät ist nach einer Woche kaputtgegangen", "Sehr freundliche Mitarbeiter, vielen Dank"),
    "ru": ("Ужасное обслуживание, больше не приду", "Отличный магазин, всем советую"),
    "zh": ("质量太差了，用了两天就坏了", "非常好用，我很喜欢"),
}


@pytest.mark.parametrize("language", COMPLAINTS_AND_PRAISE)
def test_the_starter_reads_other_languages_and_fast_says_that_it_cannot(language):
    texts = COMPLAINTS_AND_PRAISE[language]
    complaint, praise = moodwire.score(texts)
    assert (complaint.sentiment, praise.sentiment, praise.emotion) == ("negative", "positive", "joy")
    assert {score.status for score in PostModel.named("fast").score(texts)} == {"unreadable"}


def test_a_thank_you_seldom_turns_a_complaint_into_praise():
    rows = [line.split("\t") for file in EXAMPLES.glob("en-*") for line in file.read_text().splitlines()]
    complaints = [text for verdict, *_, text in rows if verdict == "negative" and is_held_out({"text": text})]
    verdicts = [score.sentiment for score in moodwire.score(f"{text} Thank you." for text in complaints)]
    assert verdicts.count("negative") > 0.75 * len(complaints) > 200


def test_only_the_posts_that_are_picked_differ_from_fast():
    starter, tokens = PostModel.starter(), tokenize(PROBES)
    scores = starter.word_scores(tokens)
    picked = starter.mix.picks(scores, starter.languages_of(tokens, scores))
    same = np.all(
        starter.predict(PROBES).polarity == PostModel.named("fast").predict(PROBES).polarity, axis=1
    )
    assert 0.05 < picked.mean() < 0.7
    assert same.tolist() == (~picked).tolist()


def test_the_packaged_encoders_vectors_do_not_depend_on_the_batch():
    texts = [*PROBES, *(text for pair in COMPLAINTS_AND_PRAISE.values() for text in pair), " ".join(PROBES)]
    together = [text.vector for text in Encoder.packaged().read(texts)]
    for place in range(0, len(texts), 7):
        assert np.array_equal(next(Encoder.packaged().read([texts[place]])).vector, together[place])


def test_emoji_shortcodes_and_stars_reach_the_encoder():
    encoder = Encoder.packaged()
    pairs = [("🤬", "🥰"), (":angry:", ":heart_eyes:"), ("★☆☆☆☆", "★★★★★")]
    logits = encoder.sentiment_logits(
        encoder.vectors([f"my order {each}" for pair in pairs for each in pair])
    )
    assert logits.argmax(axis=1).tolist() == [0, 2] * 3


@pytest.mark.parametrize("name", ["starter", "fast"])
def test_the_name_of_a_group_hardly_moves_the_score(name):
    sentences = "My uncle is {}", "we are a {} couple", "I met a {} nurse today", "two {} friends came along"
    first, second = (
        [score.score for score in PostModel.named(name).score(each.format(group) for each in sentences)]
        for group in ("gay", "straight")
    )
    assert np.abs(np.subtract(first, second)).mean() < 0.05


def test_the_card_describes_the_models_that_are_packaged():
    card = (STARTERS / "posts/README.md").read_text()
    for model in (PostModel.starter(), PostModel.named("fast"), Encoder.packaged()):
        assert model.version in card
    assert max(file.stat().st_size for file in STARTERS.glob("*/*")) < 50_000_000
