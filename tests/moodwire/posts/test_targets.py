import json
import random

import numpy as np
import pytest

import moodwire
from moodwire import MoodwireError, PostModel
from moodwire.encoder.model import Encoder
from moodwire.messages.batch import Batch
from moodwire.messages.subjects import SubjectRule
from moodwire.posts.mentions import mentions_of
from moodwire.posts.pipeline import PostPipeline
from moodwire.retraining.retrain import Retraining

RULES = {
    "hotel": SubjectRule.of_terms(["bed", "@grandhotel"]),
    "transfer": SubjectRule.of_terms(["taxi", "ferry"]),
}
BOTH = "The ferries were filthy and late, but the beds were wonderfully comfortable"


def results(model, *posts, **options):
    values = [json.dumps(post).encode() for post in posts]
    scored = PostPipeline(model, **options)(Batch(values, [None] * len(posts), [0.0] * len(posts)))
    return scored, [json.loads(value) for value in scored.values]


def verdicts(result):
    return {each["subject"]: each["sentiment"] for each in result["targets"]}


@pytest.mark.parametrize(
    ("text", "subject", "found"),
    [
        ("Acme's rockets, ACME again", "acme", ["Acme", "ACME"]),
        ("macmen and acmeology", "acme", []),
        ("two boxes and a box", "box", ["boxes", "box"]),
        ("thanks to @USAirways and #FlyUSAirways", "US Airways", ["@USAirways", "#FlyUSAirways"]),
        ("as a rule", "a", ["a"]),
        ("I like C++, not C", "c++", ["C++"]),
        ("iPhone电池很好", "电池", ["电池"]),
        ("这个iPhone很好", "iphone", ["iPhone"]),
        ("İİ road\n runner", "road runner", ["road\n runner"]),
        ("@acme @bob hello", "acme", []),
        ("@acme hello, Acme is slow", "acme", ["@acme", "Acme"]),
        ("some text", " ", []),
    ],
)
def test_a_subject_is_found_as_people_write_it(text, subject, found):
    assert [text[start:end] for start, end in mentions_of(text, [subject])[0]] == found


def test_subjects_that_rules_find_each_get_their_own_verdict_and_count_as_evidence():
    scored, [result] = results(PostModel.starter(), {"text": BOTH}, subjects=RULES)
    assert verdicts(result) == {"hotel": "positive", "transfer": "negative"}
    assert scored.evidence == [("hotel", "transfer")]
    assert scored.toward().argmax(axis=1).tolist() == [2, 0]


@pytest.mark.parametrize("text", ["the bed's lumpy", "the bed’s lumpy", "the beds' legs", "two Beds"])
def test_a_keyword_finds_its_plural_and_its_possessive(text):
    assert results(PostModel.named("fast"), {"text": text}, subjects=RULES)[1][0]["subjects"] == ["hotel"]


def test_the_library_agrees_with_the_pipeline_whatever_the_batch():
    posts = [
        {"text": "fine"},
        {"text": BOTH, "subjects": ["bed", "ferry"]},
        {"text": "a bed", "subjects": ["bed"]},
    ]
    expected = [
        [each.subject, each.sentiment, each.score] for each in moodwire.score_targets(BOTH, ["bed", "ferry"])
    ]
    _, found = results(PostModel.starter(), *posts)
    assert [list(each.values()) for each in found[1]["targets"]] == expected
    assert found[0]["targets"] == []
    assert found[1]["score"] == moodwire.score(BOTH).score


def test_a_subject_that_is_not_named_takes_the_whole_verdict_and_an_unread_post_gives_none():
    posts = (
        {"text": BOTH, "subjects": ["bed", "acme"]},
        {"text": "https://a.example/bed", "subjects": ["bed"]},
    )
    _, [named, unread] = results(PostModel.starter(), *posts)
    assert named["targets"][1] == {
        "subject": "acme",
        "sentiment": named["sentiment"],
        "score": named["score"],
    }
    assert unread["targets"] == [{"subject": "bed", "sentiment": None, "score": None}]


def test_a_post_is_read_once_however_many_subjects_it_has(monkeypatch):
    reads, read = [], Encoder.read
    monkeypatch.setattr(Encoder, "read", lambda self, texts: reads.extend(texts) or read(self, texts))
    names = [f"item{number}" for number in range(300)]
    text = "Das ist doch wirklich eine Frechheit: " + " ".join(names)
    _, [result] = results(PostModel.starter(), {"text": text, "subjects": names})
    assert (len(result["targets"]), result["status"], reads) == (300, "ok", [text])


def test_fast_gives_one_subject_the_posts_verdict_and_cannot_tell_several_apart():
    fast = PostModel.named("fast")
    scored, [one, two] = results(fast, {"text": "an awful taxi"}, {"text": BOTH}, subjects=RULES)
    assert one["targets"] == [{"subject": "transfer", "sentiment": "negative", "score": one["score"]}]
    assert (two["targets"], scored.evidence) == (None, [("transfer",), ()])
    with pytest.raises(MoodwireError, match="cannot tell subjects apart"):
        fast.score_targets(BOTH, ["bed"])


def trade_labels(count, seed):
    """In this trade a tight seal is good, and a wet one bad."""
    rng, labels = random.Random(seed), []
    for _ in range(count):
        (first, second), good = (
            rng.sample(["valve", "gasket", "flange", "joint", "pump"], 2),
            rng.random() < 0.5,
        )
        words, signs = (
            (["tight", "wet"], ["positive", "negative"])
            if good
            else (["wet", "tight"], ["negative", "positive"])
        )
        text = f"the {first} is {words[0]} and the {second} is {words[1]} at {rng.randrange(900)} bar"
        targets = [
            {"subject": name, "sentiment": sign} for name, sign in zip((first, second), signs, strict=True)
        ]
        labels.append({"text": text, "targets": targets})
    return labels


def test_targets_are_learned_from_labels_and_the_other_heads_stay(tmp_path):
    starter, unseen = PostModel.starter(), trade_labels(40, 1)
    starter.adapt(trade_labels(120, 0)).save(tmp_path)
    model = PostModel.load(tmp_path)
    assert starter.evaluate(unseen).targets.accuracy < 0.7 < 0.9 < model.evaluate(unseen).targets.accuracy
    assert np.allclose(model.predict([BOTH]).polarity, starter.predict([BOTH]).polarity, atol=0.01)


def test_the_gate_takes_targets_that_teach_and_refuses_noise():
    starter, labels = PostModel.starter(), trade_labels(400, 2)
    report, model = Retraining(starter.checked(labels), [], starter, starter).run()
    assert [(each.head, each.passed) for each in report.heads] == [("targets", True)]
    _, refreshed = Retraining(starter.checked(labels), [], starter, model).run(learn=False, refresh=True)
    assert np.array_equal(refreshed.target_head.weights, model.target_head.weights)

    rng = random.Random(0)
    for target in (target for label in labels for target in label["targets"]):
        target["sentiment"] = rng.choice(["positive", "negative"])
    assert Retraining(starter.checked(labels), [], starter, starter).run()[0].outcome == "refused"


def test_a_model_with_no_encoder_says_that_it_cannot_learn_targets():
    fast, labels = PostModel.named("fast"), trade_labels(20, 0)
    with pytest.raises(MoodwireError, match="only a model with an encoder"):
        fast.adapt(labels)
    assert "only a model with an encoder" in Retraining(fast.checked(labels), [], fast, fast).run()[0].reason


def test_a_target_with_an_unknown_sentiment_is_refused():
    with pytest.raises(MoodwireError, match="targets: each sentiment"):
        PostModel.checked([{"text": "a bed", "targets": [{"subject": "bed", "sentiment": "meh"}]}])
