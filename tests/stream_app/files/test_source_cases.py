"""Real sources' messages, through the commands. The files are in ../shared/cases."""

import json

import pytest


@pytest.fixture
def run(cli, shared):
    """Gives the lines that a command prints for some of the cases, all in one run."""

    def run(command, format, *names, options=()):
        files = [next((shared / "cases").glob(f"*/{name}")) for name in names]
        if command == "users":
            files = [part for file in files for part in ("--posts", file)]
        done = cli(command, *files, "--format", format, "--model", "fast", *options)
        assert done.returncode == 0, done.stderr
        return [json.loads(line) for line in done.stdout.splitlines()]

    return run


def verdicts(lines):
    return [(line["id"], "deleted" if line.get("deleted") else line["sentiment"]) for line in lines]


def links(lines):
    return {line["user"]: line["links"] for line in lines if line["subject"] == "overall"}


@pytest.mark.parametrize("format", ["debezium", "native"])
def test_debezium_deletes_by_the_row_before(run, shared, format):
    lines = run(
        "score", format, "debezium.jsonl", options=("--config", shared / "cases/sources/debezium.toml")
    )
    assert verdicts(lines) == [("7", "negative"), ("7", "deleted")]


def test_debezium_deletes_by_a_tombstones_key(kafka, shared):
    lines = [line.split(b"\t") for line in (shared / "cases/sources/debezium.kcat").read_bytes().splitlines()]
    (key, insert), _, (_, tombstone) = lines
    kafka.produce("posts", [insert, tombstone or None], keys=[key] * 2)
    fields = {"posts": {"id": "after.id", "user": "after.author", "text": "after.body", "deleted": "op=d"}}
    kafka.worker(fields=json.dumps(fields), posts_model="fast")
    kafka.wait(lambda: kafka.committed("posts") == 2)
    assert kafka.latest("post-sentiment") == {"7": None}


def test_discourse_emoji_previews_and_titles_are_read_as_the_writer_meant(run):
    lines = run(
        "score", "discourse", "discourse-emoji.jsonl", "discourse-onebox.jsonl", "discourse-title.jsonl"
    )
    assert [line["sentiment"] for line in lines[::2]] == ["negative", "positive", "positive", "negative"]
    assert [line["polarity"] for line in lines[::2]] == [line["polarity"] for line in lines[1::2]]


def test_discourse_replies_go_with_their_topic(run):
    assert dict(verdicts(run("score", "discourse", "discourse-topic-deleted.jsonl"))) == {
        "1": "deleted",
        "2": "deleted",
    }


def test_x_is_read_in_both_spellings_and_in_its_older_shapes(run):
    names = (
        "x-post-names.jsonl",
        "x-placeholder.jsonl",
        "x-batch-compliance.jsonl",
        "x-v1-stream.jsonl",
        "tweets.js",
    )
    lines = run("score", "x", *names)
    assert verdicts(lines) == [
        ("3", "deleted"),
        ("4", "negative"),
        ("2", "deleted"),
        ("1764570000000000001", "negative"),
        ("1", "positive"),
    ]
    assert [(line["user"], line["time"]) for line in lines[3:]] == [
        (user, "2024-03-04T09:00:00Z") for user in ("11", None)
    ]
    assert links(run("users", "x", "x-post-names.jsonl")) == {"10": 1, "20": 1, "30": 0}


def test_reddit_removals_are_taken_back_and_spoilers_are_read(run):
    lines = run("score", "reddit", "reddit-removed.jsonl", "reddit-spoiler.jsonl")
    assert verdicts(lines) == [(f"t3_{id}", "deleted") for id in "abc"] + [("t1_a", "negative")]


def test_reddit_links_lead_to_a_submissions_author_and_to_names_in_any_letter_case(run):
    assert links(run("users", "reddit", "reddit-link-author.jsonl")) == {"ada": 1, "bob": 1}
    assert links(run("users", "reddit", "reddit-mention.jsonl")) == {"Ada_Example": 2, "bob": 1, "cyd": 1}


def test_mastodon_warnings_are_read_private_statuses_skipped_and_quotes_linked(run):
    assert verdicts(run("score", "mastodon", "mastodon-cw-private.jsonl")) == [("3", "negative")]
    assert links(run("users", "mastodon", "mastodon-quote.jsonl")) == {"10": 1, "20": 1}


def test_jetstreams_second_version_is_read(run):
    assert verdicts(run("score", "bluesky", "bluesky-v2.jsonl")) == [
        ("at://did:plc:aaaa/app.bsky.feed.post/3k", "positive")
    ]
