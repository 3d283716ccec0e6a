import csv
import json

import pytest

from moodwire.errors import UsageError
from moodwire.messages.subjects import SubjectRule
from stream_app.settings import load_settings
from stream_app.settings.subjects import SUBJECTS

FLAGS = "--model", "starter", "--subject", "hotel=bed,@grandhotel", "--subject", "ferry"
POSTS = [
    {"user": "ada", "text": "The ferry was filthy and late, but the beds were wonderfully comfortable"},
    {"user": "bob", "text": "@grandhotel you have ruined our holiday"},
    {"user": "cy", "text": "nothing to say"},
]


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_a_table_has_a_column_for_each_subject(cli, tmp_path):
    assert cli("score", *FLAGS, "-o", tmp_path / "out.csv", stdin=POSTS).returncode == 0
    cells = [(row["target_hotel"], row["target_ferry"]) for row in rows_of(tmp_path / "out.csv")]
    assert cells == [("positive", "negative"), ("negative", ""), ("", "")]


def test_with_very_many_subjects_none_has_a_column(cli, tmp_path):
    posts = [
        {"text": "I love it. " + "It is wonderful. " * 90, "subjects": [f"s{number // 30}"]}
        for number in range(3100)
    ]
    done = cli("score", "--model", "fast", "-o", tmp_path / "out.csv", stdin=posts)
    rows = rows_of(tmp_path / "out.csv")
    assert "none has its own column" in done.stderr
    assert {name for name in rows[0] if name.startswith("target")} == {"targets"}
    assert {(row["targets"], row["model"][:6]) for row in rows} == {("positive", "posts-")}


def test_trends_count_each_subject_by_its_own_sentiment(cli):
    done = cli("trends", *FLAGS, stdin=[post | {"time": "2026-01-02T09:00:00Z"} for post in POSTS[:1]])
    net = {each["subject"]: each["net"] for each in map(json.loads, done.stdout.splitlines())}
    assert (net["hotel"], net["ferry"]) == (1, -1)


def test_a_post_with_two_subjects_is_evidence_on_both(cli):
    done = cli("users", "--posts", "-", *FLAGS[:5], "ferry=ferry", stdin=POSTS[:1])
    found = {each["subject"]: each["sentiment"] for each in map(json.loads, done.stdout.splitlines())}
    assert found == {"hotel": "positive", "ferry": "negative"}


def test_a_variable_takes_the_same_form_and_json_still_works():
    expected = {
        "acme": SubjectRule(("Acme",), ("#acme",), ("@help",), ("acme studios",)),
        "zed": SubjectRule(("zed",)),
    }
    given = {"MOODWIRE_SUBJECTS": "acme=Acme, #acme, @help, -acme studios; zed"}
    assert load_settings({}, given)[SUBJECTS] == expected
    assert SUBJECTS.check(('{"zed": {"keywords": ["zed"]}}',), "--subjects") == {"zed": expected["zed"]}


@pytest.mark.parametrize("given", ["=Acme", "acme=", "acme=-studios", "acme,zed", ""])
def test_a_subject_needs_a_name_and_a_term(given):
    with pytest.raises(UsageError, match="as in acme=Acme,@acmehelp"):
        SUBJECTS.check((given,), "--subject")
