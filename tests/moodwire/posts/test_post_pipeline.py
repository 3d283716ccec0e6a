import json
import random

import msgspec
import pytest

from moodwire import PostModel
from moodwire.messages.batch import Batch
from moodwire.messages.posts import PostScore
from moodwire.messages.subjects import SubjectRule
from moodwire.posts.pipeline import PostPipeline

NOW = 1798880400.0  # 2027-01-02T09:00:00Z
RULES = {
    "acme": SubjectRule(
        keywords=("Acme", "acme.com"),
        hashtags=("BeepBeep",),
        handles=("acme_help",),
        exclude=("acme studios",),
    ),
    "aa": SubjectRule(keywords=("AA", "阿里")),
}


def run(*messages, keys=None, model=None, **options):
    values = [json.dumps(message).encode() if isinstance(message, dict) else message for message in messages]
    batch = Batch(values, keys or [None] * len(values), [NOW] * len(values))
    return PostPipeline(model or PostModel.starter(), **options)(batch)


def result(message, **options):
    return json.loads(run(message, **options).values[0])


def test_a_result_has_the_posts_fields_and_the_models():
    post = {"id": "p1", "user": "ada", "time": "2027-01-01T08:00:00Z", "subjects": ["acme"]}
    answer = result({**post, "text": "the new battery is superb", "unknown": 1})
    always = [field.name for field in msgspec.structs.fields(PostScore) if field.required]
    assert list(answer) == ["id", "user", "time", "updated", "subjects", "targets", *always]
    assert {field: answer[field] for field in post} == post
    assert (answer["status"], answer["sentiment"], answer["emotion"]) == ("ok", "positive", "joy")
    assert msgspec.convert(answer, PostScore) == PostModel.starter().score("the new battery is superb")


@pytest.mark.parametrize(("text", "status"), [(" ", "empty"), ("Αυτό είναι απαίσιο", "unreadable")])
def test_a_post_that_is_not_read_gets_no_verdict(text, status):
    answer = result({"text": text})
    assert (answer["status"], answer["topics"]) == (status, [])
    assert [answer[field] for field in ("sentiment", "score", "polarity", "emotion", "emotions")] == [
        None
    ] * 5


@pytest.mark.parametrize(
    ("given", "time"),
    [
        ("2027-01-01T10:30:00+01:00", "2027-01-01T09:30:00Z"),
        ("2027-01-01 09:30", "2027-01-01T09:30:00Z"),
        ("20270101", "2027-01-01T00:00:00Z"),
        (1701011200, "2023-11-26T15:06:40Z"),
        ("1701011200123", "2023-11-26T15:06:40.123000Z"),
        (1701011200123456, "2023-11-26T15:06:40.123456Z"),
        (None, "2027-01-02T09:00:00Z"),
        ("2027-01-03T09:00:01Z", "2027-01-02T09:00:00Z"),
        (1e300, "2027-01-02T09:00:00Z"),
    ],
)
def test_times_come_back_in_utc(given, time):
    assert result({"text": "hi", "time": given})["time"] == time


def test_integer_ids_keep_every_digit():
    answer = result({"id": 2**64 - 1, "user": -(2**63), "text": "hi"})
    assert (answer["id"], answer["user"]) == (str(2**64 - 1), str(-(2**63)))


def test_a_missing_id_is_a_hash_of_user_time_and_text_and_never_the_key():
    post = {"text": "hi", "user": "ada", "time": 5}
    others = [post | {"text": "ho"}, post | {"user": "bob"}, post | {"time": 6}]
    keys = run(post, post | {"extra": 1}, *others, keys=[b"ada"] * 5).keys
    assert keys[0] == keys[1]
    assert len({*keys, "ada"}) == 5


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (b"{", "not JSON"),
        (b'{"text": "\xff"}', "UTF-8"),
        (b"[]", "object"),
        ({"id": "x"}, "text is missing"),
        ({"text": 5}, "text: Expected `str"),
        ({"text": "x" * 100_001}, "100,000 characters"),
        ({"text": "x", "id": "x" * 1025}, "1,024 characters"),
        ({"text": "x", "id": 2**64}, "64 bits"),
        ({"text": "x", "time": "yesterday"}, "ISO 8601"),
        ({"text": "x", "time": -1e300}, "before the year 1"),
        ({"text": "x", "format": "rtf"}, "format"),
        ({"text": "x", "more": "x" * 2**20}, "1 MiB"),
        (b'{"more": ' + b"[" * 100_000, "nested"),
        ({"deleted": True}, "needs an id"),
        (None, "tombstone"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_message_is_refused_with_its_cause_and_its_neighbours_are_scored(message, cause):
    scored = run({"id": "a", "text": "good"}, message, {"id": "b", "text": "bad"})
    assert (scored.keys, scored.sources) == (["a", "b"], [0, 2])
    [refusal] = scored.refusals
    assert refusal.source == 1
    assert cause in refusal.cause


def test_deletions_give_tombstones_in_their_place():
    post = {"id": "a", "text": "good"}
    scored = run(post, {"id": "a", "deleted": True}, post, None, keys=[None, None, None, b"b"])
    assert scored.keys == ["a", "a", "a", "b"]
    assert [value is None for value in scored.values] == [False, True, False, True]


def test_kept_fields_are_copied_exactly():
    value = run(
        b'{"text": "hi", "n": 12345678901234567890123, "o": {\n"a": []}}', keep=["n", "o", "gone"]
    ).values[0]
    assert b"\n" not in value
    assert json.loads(value)["kept"] == {"n": 12345678901234567890123, "o": {"a": []}}


def test_markup_is_cleaned():
    marked = result({"text": "<blockquote>awful</blockquote><p>I <b>love</b> it</p>", "format": "html"})
    assert marked["polarity"] == result({"text": "I love it"})["polarity"]


@pytest.mark.parametrize(
    ("text", "subjects"),
    [
        ("ACME's rockets", ["acme"]),
        ("#acme", ["acme"]),
        ("#beepbeep", ["acme"]),
        ("hello @Acme_Help!", ["acme"]),
        ("see acme.com", ["acme"]),
        ("我喜欢阿里云", ["aa"]),
        ("macme, beep beep, @acme_helper, example.com, AAA", []),
        ("Acme Studios and AA", ["aa"]),
    ],
)
def test_rules_find_subjects_as_whole_words(text, subjects):
    assert result({"text": text}, subjects=RULES)["subjects"] == subjects


def test_with_fast_a_post_that_matches_several_subjects_is_evidence_only_for_its_own():
    posts = {"text": "acme beats aa", "subjects": ["mine"]}, {"text": "acme"}, {"text": "studios"}
    scored = run(*posts, model=PostModel.named("fast"), subjects=RULES)
    assert scored.subjects == [("mine", "acme", "aa"), ("acme",), ()]
    assert scored.evidence == [("mine",), ("acme",), ()]


@pytest.mark.parametrize(("text", "keys"), [("acme", ["b"]), ("none", [])])
def test_posts_without_a_subject_can_be_skipped(text, keys):
    posts = {"id": "a", "text": "hello"}, {"id": "b", "text": text}
    assert run(*posts, subjects=RULES, skip_without_subject=True).keys == keys


def test_any_mangled_message_gets_a_result_or_a_refusal():
    rng = random.Random(0)
    whole = (
        '{"id":7,"user":"ada","text":"so #good 😀 &amp; :)","time":"2027-01-01","subjects":["a"]}'.encode()
    )
    messages = [
        bytes(rng.randrange(256) if rng.random() < 0.02 else byte for byte in whole) for _ in range(5000)
    ]
    scored = run(*messages, keep=["subjects", "time"], subjects=RULES)
    assert sorted([*scored.sources, *(refusal.source for refusal in scored.refusals)]) == list(range(5000))
    assert [json.loads(value)["id"] for value in scored.values] == scored.keys
