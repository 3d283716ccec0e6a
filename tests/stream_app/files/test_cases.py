"""Small files of the kinds that people really have, each through the command that they would run."""

import json
import shlex

import pytest


@pytest.fixture
def run(cli, shared):
    """Runs a command among the files, and gives its lines of JSON and its messages."""

    def run(*command, status=0):
        done = cli(*command[0].split(), *command[1:], cwd=shared / "cases/files")
        assert done.returncode == status, done.stderr
        return [json.loads(line) for line in done.stdout.splitlines()], done.stderr

    return run


def test_two_files_that_both_number_their_rows_keep_all_their_posts(run):
    [figures], said = run("evaluate posts two-files-a.csv two-files-b.csv --json")
    assert (figures["posts"], "2 of the records have the id of a different text" in said) == (4, True)
    [figures], said = run("evaluate posts two-files-a.csv two-files-a.csv --json")
    assert (figures["posts"], "2 of the records have the id of an earlier record" in said) == (2, True)


def test_labels_of_a_repeated_text_add_up_as_votes(run):
    [figures], said = run("evaluate posts repeated-texts.csv --json")
    assert (figures["posts"], figures["sentiment"]["confusion"]["positive"]["positive"]) == (1, 1)
    assert "4 of the records label a text that has a label already" in said


@pytest.mark.parametrize("command", ["posts", "qa --answer-column text"])
def test_macro_f1_is_over_the_classes_that_the_labels_have(command, run):
    [figures], _ = run(f"evaluate {command} two-classes.csv --json")
    figures = figures["sentiment"] if command == "posts" else figures["answers"]["sentiment"]
    assert figures["confusion"]["negative"]["neutral"]
    mean = (figures["classes"]["positive"]["f1"] + figures["classes"]["negative"]["f1"]) / 2
    assert figures["macro_f1"] == pytest.approx(mean)


def test_a_row_of_data_is_not_taken_for_the_header(run):
    results, said = run("score chat.csv", status=1)
    assert (results, "no column is named text; the first row has id, type, body" in said) == ([], True)


def test_a_table_with_no_header_is_read_by_number(run):
    assert "the first row has 4, 1, Mon Mar 04 09:00:00" in run("score headerless.csv", status=1)[1]
    results, _ = run("score headerless.csv --text-column 6 --keep 4")
    assert [result["kept"]["4"] for result in results[::2]] == ["kettle", "toaster", "mixer", "oven"]
    assert len(results) == 8


@pytest.mark.parametrize(
    ("file", "label_map", "posts"),
    [
        ("numeric-labels.csv", "0=negative,1=positive", 2),
        ("graded-labels.csv", "extremely negative=negative,extremely positive=positive", 3),
        ("headerless.csv --text-column 6 --sentiment-column 1", "0=negative,4=positive", 8),
    ],
)
def test_the_label_map_that_an_error_suggests_reads_the_labels(file, label_map, posts, run):
    assert f"--label-map {shlex.quote(label_map)}\n" in run(f"evaluate posts {file} --json", status=1)[1]
    [figures], _ = run(f"evaluate posts {file} --json", "--label-map", label_map)
    assert (figures["posts"], figures["sentiment"]["accuracy"]) == (posts, 1)


@pytest.mark.parametrize(
    ("file", "zone"),
    [
        ("twitter-time.jsonl --time-column created_at", "%z"),
        ("headerless.csv --text-column 6 --time-column 3", "%Z"),
    ],
)
def test_a_time_format_applies_to_json_and_to_tables(file, zone, run):
    results, _ = run(f"score {file} --time-format", f"%a %b %d %H:%M:%S {zone} %Y")
    assert results[0]["time"] == "2024-03-04T09:00:00Z"


def test_what_pythons_json_module_writes_is_read(run):
    results, _ = run("score python-json.jsonl")
    assert [(result["user"], result["sentiment"]) for result in results] == [(None, "positive")] * 3


def test_an_archive_of_x_opens_as_the_array_that_it_holds(run):
    [result], _ = run("score tweets.js --text-column tweet.full_text --id-column tweet.id_str")
    assert (result["id"], result["sentiment"]) == ("1", "positive")


@pytest.mark.parametrize(
    ("file", "user", "links"),
    [
        ("space-edges.csv", "30", {"14": (["follow"], []), "33": (["follow"], []), "3": ([], ["follow"])}),
        ("snap-edges.txt", "30", {"14": (["follow"], []), "33": (["follow"], []), "3": ([], ["follow"])}),
        ("gephi-edges.csv", "bob", {"ada": (["follow"], ["follow"]), "cy": (["follow"], [])}),
    ],
)
def test_edge_lists_are_links(file, user, links, run, tmp_path):
    (labels := tmp_path / "labels.csv").write_text(f"user,sentiment\n{user},positive\n")
    [explanation], _ = run(f"users --links {file} --explain {user} --json --labels", labels)
    assert {each["user"]: (each["outgoing"], each["incoming"]) for each in explanation["neighbours"]} == links
