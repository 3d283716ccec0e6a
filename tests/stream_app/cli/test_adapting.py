import json
from random import Random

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


def topics(cli, model):
    return {
        each["id"]: each
        for each in map(json.loads, cli("topics", "--json", "--model", model).stdout.splitlines())
    }


def test_a_topic_keeps_its_name_while_its_words_change_places(cli, tmp_path):
    def train(out, words, count, *options):
        texts = (" ".join(draw.choices(words.split(), (9, 7, 5, 3, 3), k=6)) for _ in range(count))
        labels = [{"id": row, "text": text, "sentiment": "neutral"} for row, text in enumerate(texts)]
        assert cli("train", "posts", "--topics", 1, *options, "--out", out, stdin=labels).returncode == 0
        return topics(cli, out)[0]

    draw = Random(0)
    before = train(tmp_path / "old", "boat sail tide mast deck", 100)
    after = train(tmp_path / "new", "tide sail boat mast deck", 300, "--base", tmp_path / "old")
    assert after["words"][:3] != before["words"][:3]
    assert after["name"] == before["name"] == "boat sail tide"


def test_one_users_words_name_no_topic_of_a_model_that_is_trained_from_files(cli, tmp_path):
    own = [{"user": "ada", "text": f"okafor chemo tumour biopsy {row}"} for row in range(150)]
    shared = [{"user": f"u{row}", "text": f"luggage delayed airport gate {row}"} for row in range(150)]
    (tmp_path / "posts.jsonl").write_text("".join(json.dumps(post) + "\n" for post in own + shared))
    labels = [post | {"sentiment": "neutral"} for post in own + shared]
    cli("train", "posts", "--unlabelled", tmp_path / "posts.jsonl", "--out", tmp_path / "model", stdin=labels)
    shown = {word for each in topics(cli, tmp_path / "model").values() for word in each["words"]}
    assert shown == {"luggage", "delayed", "airport", "gate"}


def test_topics_are_fitted_to_a_file(cli, tmp_path):
    themes = [["bag", "luggage", "lost", "claim", "suitcase"], ["hold", "phone", "call", "agent", "queue"]]
    draw = Random(0)
    posts = [
        {"user": f"u{row}", "text": "the " + " and the ".join(draw.sample(themes[row % 2], 3))}
        for row in range(2000)
    ]
    (tmp_path / "posts.jsonl").write_text("".join(json.dumps(post) + "\n" for post in posts))
    done = cli("topics", tmp_path / "posts.jsonl", "--model", "fast", "--json")
    assert {frozenset(json.loads(line)["words"]) for line in done.stdout.splitlines()} == set(
        map(frozenset, themes)
    )
    assert cli("topics", "--live", "--model", "fast").returncode == 2
