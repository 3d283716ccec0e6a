"""The qa role, from Kafka to Kafka."""

import json
from collections import Counter

ANSWERS = [
    "Yes.",
    "No.",
    "The sound is great but the app is awful.",
    "It weighs 2 kg. It is black.",
    "",
    "정말 좋아요",
]


def test_results_are_those_of_the_file_command_and_are_counted(kafka):
    pairs = [
        {"id": n, "question": "Is it good?", "answer": ANSWERS[n % len(ANSWERS)], "n": n} for n in range(600)
    ]
    pairs.append({"answer": "<p>I <b>love</b> it</p>", "format": "html", "user": "ada", "time": 1})
    pairs = [pair | {"updated": 2} for pair in pairs]
    assert kafka.cli("send", "qa", stdin=pairs).returncode == 0
    worker = kafka.worker("qa", keep="n")
    results = kafka.read("qa-sentiment", len(pairs))

    lines = kafka.cli("qa", "--keep", "n", stdin=pairs).stdout.splitlines()
    assert sorted(each.value.decode() for each in results) == sorted(lines)
    assert all(each.key.decode() == json.loads(each.value)["id"] for each in results)

    kafka.wait(lambda: kafka.committed("qa") == len(pairs))
    metrics, labelled = worker.metrics(), [json.loads(line) for line in lines]
    assert metrics.by("status", "moodwire_qa_pairs_total") == {"ok": 401, "empty": 100, "unreadable": 100}
    sentiments = Counter(result["sentiment"] for result in labelled if result["sentiment"])
    assert metrics.by("sentiment", "moodwire_qa_sentiments_total") == sentiments
    assert metrics.total("moodwire_qa_sentences_total") == sum(
        len(result["sentences"]) for result in labelled
    )


def test_a_bad_pair_is_a_dead_letter_and_a_deletion_a_tombstone(kafka):
    kafka.produce(
        "qa", [{"question": "Well?"}, {"id": "gone", "deleted": True}, {"id": "a", "answer": "Great."}]
    )
    kafka.worker("qa", qa_model="fast")
    results = {each.key: each.value for each in kafka.read("qa-sentiment", 2)}
    assert results[b"gone"] is None
    assert json.loads(results[b"a"])["sentiment"] == "positive"
    [letter] = kafka.read("dead-letters", 1)
    assert dict(letter.headers)["__connect.errors.exception.message"] == b"answer is missing"
