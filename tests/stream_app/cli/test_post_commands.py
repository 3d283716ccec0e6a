import json
import os
import subprocess
import sys

import pytest

LABELS = [
    {"id": number, "site": site, "text": f"the {site} {thing} is {word}", "sentiment": sentiment}
    for number, (site, thing, (word, sentiment)) in enumerate(
        (site, thing, verdict)
        for site in ("shop", "forum\x1b[31m[bold]")
        for thing in ("parcel", "courier", "invoice")
        for verdict in (("mint", "positive"), ("pants", "negative"))
    )
]


def rows(text):
    return [json.loads(line) for line in text.splitlines()]


def test_score_answers_in_order_and_reports_a_bad_line(cli, tmp_path):
    path = tmp_path / "posts.jsonl"
    path.write_text(
        '{"id": 1, "text": "lovely", "n": 2}\n\nnonsense\n'
        '{"id": 2, "text": "awful"}\n{"id": 1, "deleted": true}'
    )
    done = cli("score", path, "-", "--keep", "n", stdin=[{"id": 3, "text": ""}])
    first, second, deletion, last = rows(done.stdout)
    assert (first["sentiment"], first["kept"], second["sentiment"]) == ("positive", {"n": 2}, "negative")
    assert (deletion, last["status"]) == ({"id": "1", "deleted": True}, "empty")
    assert f"{path}:3: not JSON" in done.stderr
    assert done.returncode == 1


def test_score_imports_neither_faust_nor_kafka(cli):
    done = cli("score", stdin=[{"text": "hi"}], env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "numba" in imported
    assert not imported & {"faust", "aiokafka"}


def test_compiling_is_announced_once():
    program = "from stream_app.terminal import *; import numba; announce_compiling()"
    program += "; numba.njit(lambda: 1)(); numba.njit(lambda: 2)()"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert done.stderr.count("Compiling") == 1


def test_a_trained_model_scores_evaluates_and_lists_its_topics(cli, tmp_path):
    trained = cli("train", "posts", "--out", tmp_path, "--topics", 2, stdin=LABELS)
    assert trained.returncode == 0, trained.stderr
    [result] = rows(cli("score", "--model", tmp_path, stdin=[{"text": "the parcel is pants"}]).stdout)
    assert result["sentiment"] == "negative"
    assert result["model"] in trained.stderr

    evaluate = "evaluate", "posts", "--model", tmp_path, "--by", "site"
    figures = json.loads(cli(*evaluate, "--json", stdin=LABELS).stdout)
    assert (figures["sentiment"]["accuracy"], figures["by"]["shop"]["posts"]) == (1, 6)
    table = cli(*evaluate, stdin=LABELS).stdout
    assert "macro-F1" in table
    assert "forum [31m[bold]" in table

    topics = rows(cli("topics", "--model", tmp_path, "--json").stdout)
    assert sum(topic["share"] for topic in topics) == pytest.approx(1, abs=0.001)
    assert topics[0]["name"] in cli("topics", "--model", tmp_path).stdout


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["score", "gone.jsonl"], 2, "gone.jsonl"),
        (["score", "--model", "gone"], 2, "gone"),
        (["score", "--model", "."], 1, "no model in"),
        (["train", "posts", "--out", "model"], 1, "no labels"),
        (["scor"], 2, "scor"),
    ],
)
def test_a_mistake_gets_a_message_and_no_traceback(cli, tmp_path, arguments, status, cause):
    done = cli(*arguments, cwd=tmp_path)
    assert done.returncode == status
    assert cause in done.stderr
    assert "Traceback" not in done.stderr
