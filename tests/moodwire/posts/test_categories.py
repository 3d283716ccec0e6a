import random

import pytest

from moodwire import MoodwireError, PostModel, score_frame, suggest
from moodwire.retraining.retrain import Retraining

REASONS = {
    "Billing": ["invoice", "charge", "fee", "refund"],
    "delivery": ["parcel", "courier", "van", "doorstep"],
    "login": ["password", "code", "account", "username"],
}


def labels_of(count, seed=0):
    rng = random.Random(seed)
    return [
        {
            "text": f"trouble with my {rng.choice(REASONS[name])} since day {rng.randrange(999)}",
            "categories": name,
        }
        for name in rng.choices(list(REASONS), k=count)
    ]


@pytest.fixture(scope="module")
def fast():
    return PostModel.named("fast")


@pytest.fixture(scope="module")
def taught(fast):
    return fast.adapt([*labels_of(200), {"text": "my fee", "categories": "biling"}])


def test_categories_are_added_to_a_model_and_its_other_heads_stay(fast, taught, tmp_path):
    taught.save(tmp_path)
    before, after = (model.score("where is my parcel") for model in (fast, PostModel.load(tmp_path)))
    assert (before.category, after.category) == (None, "delivery")
    assert list(after.categories) == ["billing", "delivery", "login"]
    assert sum(after.categories.values()) == pytest.approx(1)
    assert (after.score, after.emotions) == (
        pytest.approx(before.score, abs=0.01),
        pytest.approx(before.emotions, abs=0.01),
    )
    assert taught.stored.details["set_aside"] == {"biling": 1}
    assert taught.evaluate(labels_of(50, seed=1)).categories.accuracy == 1


def test_they_are_trained_from_nothing_too():
    score = PostModel.train(labels_of(100)).score("trouble with my password")
    assert (score.category, score.sentiment, score.emotion) == ("login", None, None)


def test_a_frame_has_a_column_for_each(taught):
    pandas = pytest.importorskip("pandas")
    frame = score_frame(pandas.Series(["a wrong invoice", ""]), taught)
    assert frame["category"][0] == "billing"
    assert frame["category_billing"].isna().tolist() == [False, True]


def test_suggest_prefers_the_post_whose_category_is_unclear():
    model = PostModel.train(labels_of(100))
    assert suggest(["trouble with my invoice since day 5", "trouble with my hat since day 7"], 1, model) == [
        1
    ]


def test_the_gate_promotes_categories_keeps_them_through_a_refresh_and_refuses_noise(fast):
    labels = labels_of(400)
    report, model = Retraining(fast.checked(labels), [], fast, fast).run()
    assert [(each.head, each.passed) for each in report.heads] == [("categories", True)]
    _, refreshed = Retraining(fast.checked(labels), [], fast, model).run(learn=False, refresh=True)
    assert refreshed.score("the courier never came").category == "delivery"

    noise = [
        label | {"categories": other["categories"]}
        for label, other in zip(labels, labels_of(400, 5), strict=True)
    ]
    assert Retraining(fast.checked(noise), [], fast, fast).run()[0].outcome == "refused"


def test_too_many_categories_are_refused():
    with pytest.raises(MoodwireError, match="65 categories, and the limit is 64"):
        PostModel.train([{"text": f"post {number}", "categories": f"c{number}"} for number in range(65)])
