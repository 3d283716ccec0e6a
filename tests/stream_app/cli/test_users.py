import json

import pytest

POSTS = [
    {"id": 1, "user": "ada", "text": "I love it, wonderful!", "subjects": ["acme"]},
    {"id": 2, "user": "zed", "text": "I hate it, [bold]terrible! \x1b[31m", "subjects": ["acme"]},
]
LINKS = [
    {"source": source, "target": target, "type": "follow"}
    for source, target in [("bob", "ada"), ("xia", "zed"), ("yan", "zed"), ("xia", "yan")]
]


@pytest.fixture
def files(tmp_path):
    def write(**records):
        arguments = []
        for kind, each in records.items():
            (tmp_path / kind).write_text("".join(json.dumps(record) + "\n" for record in each))
            arguments += [f"--{kind}", tmp_path / kind]
        return arguments

    return write


def test_prints_every_user_and_reports_a_bad_record_by_its_line(cli, files):
    done = cli("users", *files(posts=POSTS), "--links", "-", stdin=[{"source": "a"}, *LINKS])
    results = [json.loads(line) for line in done.stdout.splitlines()]
    assert [(each["subject"], each["user"]) for each in results] == [
        (subject, user) for subject in ("acme", "overall") for user in ("ada", "bob", "xia", "yan", "zed")
    ]
    assert " ".join(results[0]) == "user subject sentiment positive basis posts links influence time model"
    assert done.returncode == 1
    assert "<stdin>:1: target is missing" in done.stderr


def test_lists_the_most_influential_unhappy_users(cli, files):
    done = cli(
        "users", *files(posts=POSTS, links=LINKS), "--subject", "acme", "--sentiment", "negative", "--top", 2
    )
    assert [json.loads(line)["user"] for line in done.stdout.splitlines()] == ["zed", "yan"]


def test_an_erasure_without_a_time_covers_the_other_files(cli, files):
    erasure, labels = {"user": "zed", "deleted": True}, [{"user": "zed", "sentiment": "negative"}]
    done = cli("users", *files(links=[*LINKS, erasure], labels=labels, posts=POSTS), check=True)
    assert "ada" in done.stdout
    assert "zed" not in done.stdout


def test_an_explanation_shows_posts_as_plain_text(cli, files):
    shown = cli("users", *files(posts=POSTS, links=LINKS), "--explain", "zed", "--subject", "acme").stdout
    assert shown.startswith("zed on acme: negative")
    assert "[bold]terrible!  [31m" in shown
    assert "yan" in shown


@pytest.mark.parametrize(
    "arguments",
    [[], ["--links", "absent"], ["--live", "--links", "-"], ["--links", "-", "--subject", "nope"]],
)
def test_wrong_usage_exits_with_2(cli, arguments):
    done = cli("users", *arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert "Traceback" not in done.stderr


def test_evaluates_beside_the_baselines(cli, files):
    sides = {"ada": "positive", "bob": "positive", "xia": "negative", "zed": "negative"}
    test = [{"user": user, "subject": "acme", "sentiment": side} for user, side in sides.items()]
    arguments = "evaluate", "users", *files(posts=POSTS, links=LINKS, test=test)
    measured = json.loads(cli(*arguments, "--json").stdout)
    assert (measured["accuracy"], measured["macro_f1"], measured["unknown"]) == (1, 1, 0)
    assert measured["baselines"]["vote of posts"]["accuracy"] == 0.5
    assert "no PageRank or link types" in cli(*arguments).stdout
