import json

import pytest

POSTS = [
    {"id": 1, "user": "ada", "text": "I love it, wonderful!", "subjects": ["acme"]},
    {"id": 2, "user": "zed", "text": "I hate it, [bold]terrible! \x1b[31m", "subjects": ["acme"]},
]
MILD_PRAISE = "thanks", "ok thanks", "nice", "fine, thank you", "good to know", "that helps", "cool, will do"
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
    [
        [],
        ["--links", "absent"],
        ["--live", "--links", "-"],
        ["--links", "-", "--subject", "nope"],
        ["--live", "--model", "starter"],
        ["--links", "-", "--prefix", "other"],
    ],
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


def results_of(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_verdicts_make_sense_among_many_complaints(cli, files):
    """Everyone names the brand, and one account names thousands who have said nothing."""
    posts = [{"user": f"u{number}", "text": "this is bad"} for number in range(200)]
    posts += [{"user": user, "text": f"I hate it, terrible {n}"} for user in ("zed", "bot") for n in range(3)]
    posts += [{"user": f"fan{at}", "text": text} for at, text in enumerate(MILD_PRAISE)]
    links = [{"source": post["user"], "target": "brand", "type": "mention"} for post in posts]
    links += [{"source": "bot", "target": f"named{number}", "type": "mention"} for number in range(5000)]
    arguments = "users", *files(posts=posts, links=links), "--sentiment", "negative", "--top", 10_000
    unhappy = [each["user"] for each in results_of(cli(*arguments, check=True))]
    assert not [user for user in unhappy if user.startswith(("brand", "named", "fan"))]
    assert unhappy[:2] == ["bot", "zed"]


def test_a_leading_at_and_the_unicode_form_make_no_difference_and_case_gets_a_warning(cli, files):
    pairs = ("Zo\u00e9", "Ada"), ("Zoe\u0301", " @Ada"), ("cy", "ada")
    done = cli("users", *files(links=[{"source": a, "target": b, "type": "follow"} for a, b in pairs]))
    assert [each["user"] for each in results_of(done)] == ["Ada", "Zo\u00e9", "ada", "cy"]
    assert "Ada and ada differ only in case" in done.stderr


def test_subjects_with_the_most_authors_get_a_graph_and_repeated_ids_are_counted(cli, files):
    posts = [{"id": user, "user": user, "text": "superb", "subjects": ["real"]} for user in "abca"]
    posts += [{"user": "bot", "text": f"superb {number}", "subjects": ["spam"]} for number in range(9)]
    done = cli("users", *files(posts=posts), "--users-max-subjects", 2)
    assert {each["subject"] for each in results_of(done)} == {"overall", "real"}
    assert "repeat an id: 1." in done.stderr
