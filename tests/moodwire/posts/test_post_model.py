import json
import random

import numpy as np
import pytest

import moodwire
from moodwire import MoodwireError, PostModel
from moodwire.posts.examples import Examples

FEELINGS = {"delight": "splendid glorious", "rage": "infuriating outrageous", 'odd "one"': "peculiar curious"}
THINGS = ["parcel", "courier", "invoice", "printer", "kettle", "ticket"]


def labels(count):
    rng = random.Random(0)
    for number in range(count):
        name = rng.choice(list(FEELINGS))
        text = (
            f"the {rng.choice(THINGS)} and the {rng.choice(THINGS)} were {rng.choice(FEELINGS[name].split())}"
        )
        yield {"id": number, "text": text, "emotions": dict.fromkeys(FEELINGS, 1) | {name: 6}}


@pytest.mark.parametrize("options", [{}, {"topics": 0}, {"trainer": "gis"}, {"trainer": "gis", "topics": 0}])
def test_a_model_learns_the_vote_shares_of_any_emotions(options):
    score = PostModel.train(labels(400), **options).score("the kettle and the parcel were peculiar")
    assert score.emotions == pytest.approx({"delight": 0.125, "rage": 0.125, 'odd "one"': 0.75}, abs=0.04)
    assert (score.emotion, score.sentiment, score.score, score.polarity) == ('odd "one"', None, None, None)
    assert bool(score.topics) == ("topics" not in options)


def test_a_handful_of_labels_makes_a_working_model():
    model = PostModel.train(
        [
            {"text": "zorp is mint", "sentiment": "Positive"},
            {"text": "zorp is pants", "sentiment": ["negative"]},
        ]
    )
    assert [(score.sentiment, score.emotions) for score in model.score(["mint", "pants"])] == [
        ("positive", None),
        ("negative", None),
    ]


def test_a_seed_fixes_the_model_and_saving_changes_nothing(tmp_path):
    first, again, other = (PostModel.train(labels(250), seed=seed) for seed in (1, 1, 2))
    assert first.version == again.version != other.version
    first.save(tmp_path)
    assert PostModel.load(tmp_path).score("a curious invoice") == first.score("a curious invoice")


def test_annotators_add_up_and_corrections_and_deletions_replace():
    def label(id, sentiment, **more):
        return {"id": id, "text": id, "sentiment": sentiment, **more}

    examples = Examples.of(
        [
            label("votes", "negative", annotator=1),
            label("votes", {"positive": 2}, annotator=2),
            label("votes", "neutral", annotator=3),
            label("votes", "positive", annotator=1),
            label("votes", "negative", annotator=4),
            {"id": "votes", "annotator": 4, "deleted": True},
            label("timed", "negative", time=9),
            label("timed", "positive", time=5),
            label("gone", "positive", annotator=1),
            {"id": "gone", "deleted": True},
        ]
    )
    assert dict(zip(examples.texts, examples.sentiment.shares.tolist(), strict=True)) == {
        "votes": [0, 0.25, 0.75],
        "timed": [1, 0, 0],
    }


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: PostModel.train([]), "no labels"),
        (lambda: PostModel.train([{"text": "x", "sentiment": "meh"}]), "record 0: sentiment"),
        (lambda: PostModel.train([{"text": "x", "emotions": {"joy": -1}}]), "emotions"),
        (lambda: PostModel.train([{"text": "x"}]), "needs a sentiment, emotions, categories or targets"),
        (lambda: PostModel.train(labels(5), topics=-1), "topics"),
        (lambda: moodwire.score(["fine", None]), "text 1: expected a string"),
        (lambda: moodwire.score("x" * 100_001), "100,000"),
    ],
)
def test_a_mistake_is_named(call, cause):
    with pytest.raises(MoodwireError, match=cause):
        call()


@pytest.mark.parametrize(("name", "count"), [("starter", 150), ("fast", 1500)])
def test_scores_are_the_models_probabilities_and_sum_to_one_whatever_the_batch(name, count):
    rng = random.Random(0)
    words = [
        "not",
        "so",
        "good",
        "awful",
        "love",
        "it",
        "but",
        "#bestday",
        "😭",
        ":)",
        "movie",
        "phone",
        "zzyzx",
        "!!",
    ]
    texts = [" ".join(["the", *rng.choices(words, k=rng.choice([1, 5, 30, 300]))]) for _ in range(count)]
    model = PostModel.named(name)
    scores, arrays = model.score(texts), model.predict(texts)
    assert scores[::50] == [model.score(text) for text in texts[::50]]
    assert arrays.ok.mean() > 0.9
    for row in np.flatnonzero(arrays.ok):
        score = scores[row]
        for best, shares, exact in (
            (score.sentiment, score.polarity, arrays.polarity),
            (score.emotion, score.emotions, arrays.emotions),
        ):
            assert sum(shares.values()) == pytest.approx(1, abs=1e-9)
            assert list(shares.values()) == pytest.approx(exact[row].tolist(), abs=1e-3)
            assert shares[best] == max(shares.values())
        assert score.score == pytest.approx(score.polarity["positive"] - score.polarity["negative"], abs=1e-9)
    assert moodwire.score([]) == []


def test_evaluation_matches_a_case_worked_by_hand():
    votes = {
        "I love it, wonderful": {"positive": 3, "neutral": 1},
        "I hate it, awful": {"negative": 1, "positive": 1},
        "Dreadful and disgusting": {"neutral": 2},
        "Это прекрасно": {"positive": 1},
    }
    model = PostModel.named("fast")
    given = [{"text": text, "sentiment": sentiment} for text, sentiment in votes.items()]
    figures = model.evaluate(given).sentiment
    assert (figures.posts, figures.unread, figures.accuracy) == (4, 1, 0.5)
    assert figures.confusion["positive"] == {"negative": 0, "neutral": 0, "positive": 1, "unread": 1}

    read = [dict(zip(model.sentiments, row, strict=True)) for row in model.predict(list(votes)[:3]).polarity]
    rank = [sorted(polarity, key=polarity.get, reverse=True).index for polarity in read]
    assert figures.map == pytest.approx(
        (1 + (1 + 2 / (rank[1]("positive") + 1)) / 2 + 1 / (rank[2]("neutral") + 1)) / 4
    )
    shares = np.array([[0, 0.25, 0.75], [0.5, 0, 0.5], [0, 1, 0]])
    correlations = [
        np.corrcoef(shares[:, place], [p[name] for p in read])[0, 1] for place, name in enumerate(read[0])
    ]
    assert model.evaluate(given[:3]).sentiment.pearson == pytest.approx(np.mean(correlations), abs=0.01)


@pytest.mark.parametrize("name", ["starter", "fast"])
def test_the_built_in_models_pass_the_hard_cases(shared, name):
    model, right = PostModel.named(name), []
    for case in map(json.loads, (shared / "cases/posts.jsonl").read_bytes().splitlines()):
        score = model.score(case["text"])
        if "same_as" in case:
            assert score == model.score(case["same_as"]), case["kind"]
        elif "status" in case:
            is_read = case["status"] == "unreadable" and name == "starter"
            assert score.status == ("ok" if is_read else case["status"]), case["kind"]
        else:
            right.append(score.sentiment == case["sentiment"])
    assert np.mean(right) >= 0.9


@pytest.mark.parametrize("name", ["starter", "fast"])
def test_the_built_in_models_keep_their_quality(dataset, name):
    figures = PostModel.named(name).evaluate(dataset("posts/goemotions.dev")[:2500])
    assert figures.sentiment.macro_f1 > 0.68
    assert figures.emotions.accuracy > 0.65
    assert PostModel.named(name).evaluate(dataset("posts/airline.dev")[::4]).sentiment.macro_f1 > 0.66
    assert figures.sentiment.unread < 0.01 * figures.posts
