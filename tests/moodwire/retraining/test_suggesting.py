from moodwire.posts.model import PostModel
from moodwire.posts.suggesting import suggest
from moodwire.retraining.probes import PROBES


def test_the_unsure_come_first(starter):
    sureness = starter.predict(PROBES).polarity.max(axis=1)
    assert sureness[suggest(starter, PROBES, 10)].mean() < sureness.mean() - 0.1


def test_no_copy_empty_or_trained_post_is_suggested(starter):
    unsure = "well the new tablet from work is something else I suppose"
    texts = [
        unsure,
        unsure.upper(),
        f"RT @ada: {unsure} https://example.com",
        f"{unsure} folks",
        "",
        "...",
        *PROBES[:3],
    ]
    model = PostModel.train([{"text": PROBES[0], "sentiment": "positive"}], base=starter)
    chosen = suggest(model, texts, 20)
    assert len(chosen) == 3
    assert set(chosen) - {0, 3} == {7, 8}
    assert suggest(model, [], 5) == suggest(model, [""], 5) == []


def test_one_crowded_subject_does_not_take_every_place(starter, labelled):
    crowd = [label["text"] for label in labelled("sentiment", {"is kind of something, I suppose": "neutral"})]
    assert sum(place >= len(crowd) for place in suggest(starter, [*crowd, *PROBES], 10)) >= 7
