import json

from stream_app.demo.slang import WITNESS, slang_labels

LABELS = list(slang_labels())


def test_suggest_then_adapt_then_compare(cli, tmp_path):
    suggested = cli("suggest", "--count", 5, stdin=[*LABELS, "no post"])
    lines = [json.loads(line) for line in suggested.stdout.splitlines()]
    assert (suggested.returncode, len({line["text"] for line in lines})) == (1, 5)

    labels = (
        [line | {"emotions": "joy"} for line in lines] + LABELS[::2] + [{"text": "hm", "emotions": "jyo"}]
    )
    trained = cli("train", "posts", "--base", "starter", "--out", tmp_path, stdin=labels)
    assert trained.returncode == 0
    assert "'jyo' was set aside as a likely typo" in trained.stderr
    assert (
        json.loads(cli("score", "--model", tmp_path, stdin=[{"text": WITNESS}]).stdout)["sentiment"]
        == "positive"
    )

    compared = cli("evaluate", "posts", "--model", tmp_path, "--against", "starter", "--json", stdin=LABELS)
    assert "of these texts. They are left out." in compared.stderr
    figures = json.loads(compared.stdout)["heads"]["sentiment"]
    assert figures["verdict"] == "better"
    assert 0 < figures["labels"] <= len(LABELS) / 2
    assert figures["accuracy"]["interval"][0] > 0


def test_folds_say_whether_adapting_the_qa_model_would_help(cli):
    done = cli("evaluate", "qa", "--folds", 2, stdin=[label | {"answer": label["text"]} for label in LABELS])
    assert "as adapted in 2 folds is better than qa-" in done.stdout


def test_a_base_that_is_nowhere_is_wrong_usage(cli, tmp_path):
    done = cli("train", "posts", "--base", tmp_path / "none", "--out", tmp_path)
    assert done.returncode == 2
    assert "neither a folder nor the word starter" in done.stderr
