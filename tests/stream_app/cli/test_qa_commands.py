import json

LABELS = [
    {"id": f"{word}{number}", "answer": f"The lid is {word}.", "sentiment": sentiment}
    for word, sentiment in {"zorp": "positive", "krag": "negative", "round": "neutral"}.items()
    for number in range(15)
]


def test_qa_labels_the_good_pairs_and_names_the_line_of_a_bad_one(cli):
    done = cli(
        "qa",
        "--model",
        "fast",
        stdin=[{"answer": "I love it."}, {"question": "Well?"}, {"answer": "It is awful."}],
    )
    assert [json.loads(line)["sentiment"] for line in done.stdout.splitlines()] == ["positive", "negative"]
    assert done.returncode == 1
    assert "<stdin>:2: answer is missing" in done.stderr


def test_a_model_is_adapted_evaluated_and_used(cli, tmp_path):
    bad = {"answer": "Short.", "sentences": [{"start": 0, "end": 99}]}
    trained = cli("train", "qa", "--base", "starter", "--out", tmp_path, stdin=[*LABELS, bad])
    assert trained.returncode == 1
    assert "<stdin>:46: sentences: the span 0 to 99 does not fit" in trained.stderr
    assert "on 45 labels" in trained.stderr

    figures = json.loads(cli("evaluate", "qa", "--model", tmp_path, "--json", stdin=LABELS).stdout)
    assert figures["answers"]["sentiment"]["macro_f1"] == 1
    table = cli("evaluate", "qa", "--model", tmp_path, stdin=LABELS).stdout
    assert all(word in table for word in ("subjectivity", "polarity", "micro", "macro", "1.000"))
    result = json.loads(cli("qa", "--model", tmp_path, stdin=[{"answer": "So krag."}]).stdout)
    assert (result["sentiment"], result["model"]) == ("negative", figures["model"])


def test_a_new_model_has_the_encoder_only_if_it_is_asked_for(cli, tmp_path):
    for flags in ([], ["--encoder"]):
        assert cli("train", "qa", *flags, "--out", tmp_path, stdin=LABELS).returncode == 0
        assert ("encoder" in json.loads((tmp_path / "manifest.json").read_text())) == bool(flags)


def test_a_base_that_is_not_there_is_wrong_usage(cli, tmp_path):
    done = cli("train", "qa", "--base", tmp_path / "none", "--out", tmp_path, stdin=LABELS)
    assert done.returncode == 2
    assert "Traceback" not in done.stderr
