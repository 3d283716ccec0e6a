from dataclasses import replace
from itertools import product
from random import Random

import numpy as np
import pytest

from moodwire.errors import MoodwireError, UsageError
from moodwire.numerics.sparse import Sparse
from moodwire.posts.model import PostModel
from moodwire.posts.tme import adapting, lbfgs
from moodwire.retraining.probes import PROBES

SPANISH = (
    ["el teléfono", "la película", "este libro", "la comida", "el servicio", "nuestro hotel", "la canción"],
    {
        "positive": [
            "es muy bueno y me encanta",
            "me parece una maravilla",
            "funciona de maravilla, gracias",
        ],
        "negative": ["es muy malo y no me gusta", "me parece una basura", "nunca funciona, qué desastre"],
    },
    ["", "la verdad es que ", "creo que ", "para mí ", "hoy "],
    ["creo que la tienda es una maravilla, me encanta", "la tienda es una basura, qué desastre"],
)
CHINESE = (
    ["这个手机", "那部电影", "这本书", "今天的饭菜", "他们的服务", "我们的酒店", "这首歌"],
    {
        "positive": ["非常好，我很喜欢", "真是太棒了", "让人十分满意"],
        "negative": ["非常差，我很讨厌", "真是太烂了", "让人十分失望"],
    },
    ["", "说实话，", "我觉得", "看起来", "总的来说，"],
    ["这家店太棒了，很满意", "这家店太烂了，很失望"],
)


@pytest.fixture(scope="module")
def taught(starter, slang):
    return PostModel.train(slang, base=starter)


def test_new_words_are_learned_and_the_rest_is_kept(starter, taught):
    texts = ["the weather is zorp", "the weather is blarg"]
    assert [score.sentiment for score in starter.score(texts)] != ["positive", "negative"]
    assert [score.sentiment for score in taught.score(texts)] == ["positive", "negative"]
    before, after = (model.predict(PROBES).polarity.argmax(axis=1) for model in (starter, taught))
    assert np.mean(before == after) > 0.9


def test_a_head_with_no_labels_scores_as_before_even_on_the_new_words(starter, fast, labelled):
    labels = labelled("emotions", {"is zorp": "joy", "is blarg": "anger"})
    # Once its words are known, a post may no longer be sent to the encoder.
    for base, texts in ((fast, [*PROBES, "the weather is zorp", "blarg blargs"]), (starter, PROBES)):
        assert np.abs(base.predict(texts).polarity - base.adapt(labels).predict(texts).polarity).max() < 0.02


@pytest.mark.parametrize("name", ["starter", "fast"])
def test_emotions_follow_a_sentiment_that_was_retrained_alone(name, labelled):
    base, text = PostModel.named(name), "the weather is a good laugh"
    model = base.adapt(labelled("sentiment", {"is a good laugh": "negative", "is lovely": "positive"}))
    assert (base.score(text).sentiment, base.score(text).emotion) == ("positive", "joy")
    assert model.score(text).sentiment == "negative"
    assert model.score(text).emotion != "joy"


def test_an_adapted_starter_names_the_encoder_and_does_not_copy_it(starter, taught):
    assert taught.stored.details["encoder"] == {"version": starter.encoder.version}
    assert sum(map(len, taught.stored.files().values())) < 16_000_000
    other = replace(taught.stored, details=taught.stored.details | {"encoder": {"version": "encoder-0"}})
    with pytest.raises(MoodwireError, match="needs encoder-0"):
        PostModel.of(other)


def test_the_same_seed_gives_the_same_model_and_it_loads(starter, slang, taught, tmp_path):
    PostModel.train(slang, base=starter).save(tmp_path)
    assert PostModel.load(tmp_path).version == taught.version
    assert taught.stored.details["base"] == starter.version


def test_labels_of_two_classes_do_not_unteach_the_third(starter, labelled):
    model = PostModel.train(
        labelled("sentiment", {"is zorp": "positive", "is blarg": "negative"}), base=starter
    )
    scores = model.score(["the weather is zorp", "The meeting has been moved to room four."])
    assert [score.sentiment for score in scores] == ["positive", "neutral"]


@pytest.mark.parametrize(("things", "phrases", "openings", "unseen"), [SPANISH, CHINESE], ids=["es", "zh"])
def test_two_hundred_labels_teach_a_language_and_no_other(fast, things, phrases, openings, unseen):
    labels = [
        {"text": f"{opening}{thing} {phrase}", "sentiment": sentiment}
        for sentiment in phrases
        for opening, thing, phrase in product(openings, things, phrases[sentiment])
    ]
    model = PostModel.train(labels, base=fast)
    assert {score.status for score in fast.score(unseen)} == {"unreadable"}
    assert [score.sentiment for score in model.score(unseen)] == ["positive", "negative"]
    assert model.predict(PROBES).ok.all()
    others = ["Ich habe heute überhaupt keine Lust auf diese Besprechung", "Это был очень хороший фильм"]
    assert {score.status for score in model.score(others)} == {"unreadable"}

    unlabelled = PostModel.train([], base=fast, unlabelled=[label["text"] for label in labels])
    assert {score.status for score in unlabelled.score(unseen)} == {"unreadable"}


def test_own_emotions_replace_the_starters_and_a_rare_name_is_set_aside(starter, labelled):
    labels = labelled("emotions", {"is wonderful": "delight", "is broken again": "frustration"})
    typos = [{"text": "it is broken", "emotions": "frustation"}, {"text": "nice", "emotions": "joy"}]
    model = PostModel.train(labels + typos, base=starter)
    assert model.emotions == ("delight", "frustration")
    assert model.stored.details["set_aside"] == {"frustation": 1, "joy": 1}
    # No label has these words, so the starter's knowledge of them must have come across.
    assert [score.emotion for score in model.score(["I love it, thanks!", "I hate it"])] == list(
        model.emotions
    )


def test_labels_with_some_of_the_starters_emotions_keep_all_of_them(starter, labelled):
    labels = labelled("emotions", {"is zorp": "joy", "is blarg": "anger"})
    model = PostModel.train([*labels, {"text": "hooray", "emotions": "joyy"}], base=starter)
    assert (model.emotions, model.stored.details["set_aside"]) == (starter.emotions, {"joyy": 1})
    assert [score.emotion for score in model.score(["so blarg", "I am terrified"])] == ["anger", "fear"]


def test_a_base_without_a_head_gains_it_and_one_label_will_do(labelled, slang):
    base = PostModel.train(slang, sweeps=5)
    model = PostModel.train(labelled("emotions", {"is zorp": "glee", "is blarg": "gloom"}), base=base)
    assert model.score("my hat is zorp").emotion == "glee"
    assert PostModel.train(slang[:1], base=base).score("my hat is blarg").sentiment == "negative"
    with pytest.raises(UsageError, match="only lbfgs"):
        PostModel.train(slang, base=base, trainer="gis")


def test_the_adapted_weights_are_the_optimum_around_the_base():
    rng = np.random.default_rng(0)
    dense = (rng.random((40, 9)) * (rng.random((40, 9)) < 0.4)).astype(np.float32)
    dense[:, 4] = 0
    design = Sparse.of(*np.nonzero(dense), dense[dense != 0], dense.shape)
    spread = Sparse.of(np.arange(9), np.arange(9), np.ones(9), (9, 9))
    shares, base = rng.dirichlet([1, 1, 1], 40).astype(np.float32), rng.normal(size=(9, 3)).astype(np.float32)
    problem = lbfgs.Problem(design, shares, np.ones(40, np.float32), spread)
    weights = adapting.adapted(
        problem, np.arange(40), base, [0, 1, 2], np.zeros(9, bool), 2.0, 500, rng, lambda: None
    )

    # At the optimum the change is the prior's covariance times the loss's slope.
    chances = np.exp(dense @ weights)
    slope = dense.T @ (shares - chances / chances.sum(axis=1, keepdims=True))
    assert weights - base == pytest.approx((np.eye(9) + 0.25 * base @ base.T) @ slope / 2.0, abs=0.05)


def about(words, count, seed):
    draw = Random(seed)
    return [f"the {' and the '.join(draw.sample(words.split(), 4))}" for _ in range(count)]


def test_topics_keep_their_ids_and_a_new_one_gets_an_id_that_was_never_used():
    sea, food = (
        "wave sail boat tide harbour anchor deck mast",
        "bread soup cheese butter salad onion pepper rice",
    )
    space, farm = (
        "rocket orbit planet comet galaxy lunar solar probe",
        "tractor barn wheat sheep plough hay goat oats",
    )
    labels = [{"text": text, "sentiment": "neutral"} for text in about(sea, 300, 0) + about(food, 200, 1)]
    base = PostModel.train(labels, topics=2, sweeps=50)

    def ids(model):
        return [topic.id for score in model.score([sea, food, space, farm]) for topic in score.topics[:1]]

    assert ids(base) == [0, 1]
    grown = PostModel.train([], base=base, unlabelled=about(food, 600, 2) + about(space, 900, 3))
    assert (ids(grown), len(grown.topics)) == ([0, 1, 2], 3)
    shrunk = PostModel.train([], base=grown, unlabelled=about(sea, 900, 4) + about(food, 900, 5), topics=2)
    assert sorted(topic.id for topic in shrunk.topics) == [0, 1]
    assert ids(PostModel.train([], base=shrunk, unlabelled=about(farm, 500, 6)))[-1] == 3


def test_thousands_of_posts_get_topics_of_their_own_and_a_weak_match_gets_none(starter):
    themes = {
        "luggage": "bag luggage lost claim carousel suitcase tag damaged missing belt",
        "phone": "hold phone call agent minutes hung line queue music dial",
        "delay": "delayed gate crew tarmac late boarding pilot runway connection missed",
        "seat": "seat aisle legroom window row recline cramped cushion middle exit",
    }
    posts = [
        f"flight {text}" for seed, words in enumerate(themes.values()) for text in about(words, 550, seed)
    ]
    model = starter.adapt([], unlabelled=posts)
    own_words = {"flight", *" ".join(themes.values()).split()}
    assert all(set(topic.words) <= own_words for topic in model.topics)
    assert not any("flight" in topic.name.split() for topic in model.topics)
    found = [score.topics[0] for score in model.score(themes.values())]
    assert all(
        set(topic.name.split()) <= set(words.split())
        for topic, words in zip(found, themes.values(), strict=True)
    )
    assert min(topic.id for topic in found) >= starter.next_topic_id
    assert model.score("the court heard the marriage case").topics == []

    later = model.adapt(
        [], unlabelled=[*posts[::-1], *about("wifi login portal password signal router", 300, 9)]
    )
    assert [(each.topics[0].id, each.topics[0].name) for each in later.score(themes.values())] == [
        (topic.id, topic.name) for topic in found
    ]
    assert later.score("the wifi portal login").topics[0].id >= model.next_topic_id
