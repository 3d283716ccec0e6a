"""Small files of the kinds that people really have, each through the command that they would run."""

import json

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
