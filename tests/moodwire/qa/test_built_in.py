"""What both built-in models make of ordinary answers."""

import json

import pytest

from moodwire.storage import model_folder


@pytest.mark.parametrize(
    ("question", "answer", "sentiment"),
    [
        ("Is the jacket comfortable?", "Yep.", "positive"),
        ("Is the jacket comfortable?", "Not really.", "negative"),
        ("Does the paint peel?", "Nope.", "positive"),
        ("Is it noisy at night?", "Yes, unfortunately.", "negative"),
        ("My last one was terrible. Is this one better?", "Yes.", "positive"),
        ("Does it support dual SIM?", "Yes it does.", "neutral"),
        ("Is it reliable?", "I don't know.", "neutral"),
        ("How many ports are there?", "4", "neutral"),
        ("How do I stop it?", "Run `kill --force bad_job`, e.g. from the menu.", "neutral"),
        ("", "I love the colour. The zipper is terrible.", "mixed"),
    ],
)
def test_an_answer_is_read_in_the_light_of_its_question(built_in, question, answer, sentiment):
    [result] = built_in.score([{"question": question, "answer": answer}])
    assert (result.sentiment, result.subjective) == (sentiment, sentiment != "neutral")


def test_a_sentence_that_turns_is_given_in_parts_with_its_keywords(built_in):
    answer = "😀 The battery life is great, but the software is a waste of time. It ships with two cables."
    [result] = built_in.score([{"answer": answer}])
    assert [(answer[part.start : part.end], part.sentiment) for part in result.sentences][:2] == [
        ("😀 The battery life is great,", "positive"),
        ("but the software is a waste of time.", "negative"),
    ]
    found = {(word.text, word.kind) for word in result.keywords}
    assert found >= {("battery life", "topic"), ("great", "opinion"), ("waste of time", "opinion")}
    assert ("waste", "opinion") not in found
    topics = {word.text: word.sentiment for word in result.keywords if word.kind == "topic"}
    assert (topics["battery life"], topics["software"]) == ("positive", "negative")


@pytest.mark.parametrize(
    ("answer", "status"),
    [
        ("", "empty"),
        (" ... ", "empty"),
        ("`ls`", "empty"),
        ("정말 좋아요", "unreadable"),
        ("Tämä on todella hyvä tuote", "unreadable"),
    ],
)
def test_what_cannot_be_read_gets_no_verdict(built_in, answer, status):
    [result] = built_in.score([{"question": "Is it good?", "answer": answer}])
    assert (result.status, result.subjective, result.sentiment, result.confidence) == (
        status,
        None,
        None,
        None,
    )
    assert result.sentences == result.keywords == []


def test_the_hard_cases(built_in, shared):
    cases = [json.loads(line) for line in (shared / "cases/qa.jsonl").read_text().splitlines()]
    results = built_in.score(cases)
    assert (
        sum(result.sentiment == case["sentiment"] for result, case in zip(results, cases, strict=True)) >= 10
    )


def test_fast_reads_english_alone(fast):
    results = fast.score({"answer": text} for text in ("质量很好", "Das ist wirklich sehr gut"))
    assert [result.status for result in results] == ["unreadable"] * 2


def test_fast_is_the_starter_of_0_2_0(fast):
    assert fast.version == "qa-16cc58b8"


@pytest.mark.parametrize("name", ["fast", "starter"])
def test_each_is_small_and_its_card_names_it(request, name):
    folder = model_folder(name, "qa")
    assert sum(file.stat().st_size for file in folder.iterdir()) < 10_000_000
    assert request.getfixturevalue(name).version in (folder / "README.md").read_text()
