"""The file options, through the commands that take them."""

import csv
import gzip
import json

import pytest

from benchmarks.formats.shapes import SHAPES, Said


def results(done):
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_a_table_gets_a_row_for_every_row_and_no_cell_is_a_formula(cli, tmp_path):
    (posts := tmp_path / "posts.csv").write_bytes(
        b"Ref;Review;status;=cmd;deleted\r\n1;I love it;new;-5;\r\n2;=1+1 awful\x1b[2J;old;@a;\r\n"
        b"3;caf\xe9;new;;\r\n4;too;many;cells;;here\r\n1;;;;yes\r\n"
    )
    done = cli("score", posts, "--text-column", "review", "--id-column", "Ref", "-o", tmp_path / "out.csv")
    assert (done.returncode, done.stdout) == (1, "")
    assert (
        "posts.csv:4: these bytes do not fit the encoding; name the right one, as in --encoding"
        in done.stderr
    )
    rows = rows_of(tmp_path / "out.csv")
    assert [row["moodwire_status"] for row in rows] == ["ok", "ok", "error", "error", "deleted"]
    assert [row["sentiment"] for row in rows] == ["positive", "negative", "", "", ""]
    assert [(row["Review"], row["'=cmd"]) for row in rows[:2]] == [
        ("I love it", "-5"),
        ("'=1+1 awful�[2J", "'@a"),
    ]
    assert ("--encoding" in rows[2]["error"], rows[3]["(other cells)"]) == (True, "here")
    assert float(rows[1]["score"]) == pytest.approx(float(rows[1]["positive"]) - float(rows[1]["negative"]))


def test_json_gets_a_column_for_each_field_that_any_record_has(cli, tmp_path):
    stdin = 'not json\n{"answer": "Yes, I love it.", "n": 1}\n{"answer": "Awful.", "by": {"id": 2}}\n'
    assert cli("qa", "--output", tmp_path / "out.csv", stdin=stdin).returncode == 1
    cells = [(row["n"], row["by"], row["status"]) for row in rows_of(tmp_path / "out.csv")]
    assert cells == [("", "", "error"), ("1", "", "ok"), ("", '{"id": 2}', "ok")]


def test_wrong_file_options_exit_with_2_and_an_input_is_never_overwritten(cli, tmp_path):
    (posts := tmp_path / "posts.csv").write_text("text\ngood\n")
    for options in (["--output", posts], ["--encoding", "rot13"], ["--field", "txet=a"], ["--source", "a"]):
        done = cli("score", posts, *options)
        assert (done.returncode, options[0] in done.stderr) == (2, True)
    assert posts.read_text() == "text\ngood\n"


def test_a_source_of_the_settings_is_read_with_its_mapping_and_its_kept_fields(cli, tmp_path):
    (config := tmp_path / "moodwire.toml").write_text(
        'keep = ["review.stars"]\n[sources.shop]\nid_prefix = "shop:"\nfields.posts.text = "review.body"\n'
    )
    stdin = [{"id": 1, "review": {"body": "Superb", "stars": 5}}]
    [result] = results(cli("score", "--config", config, "--source", "shop", stdin=stdin))
    assert (result["id"], result["sentiment"], result["kept"]) == ("shop:1", "positive", {"review.stars": 5})


def test_a_join_spans_all_the_files_and_standard_input(cli, tmp_path):
    question, write = Said(10, 1, "Does it break?"), SHAPES["stackexchange"].write
    answers = [Said(11, 2, "Yes.", question), Said(21, 3, "I love it.", Said(20, 1, "Lost?"))]
    (later := tmp_path / "questions.json").write_text(json.dumps({"items": [write(question)]}, indent=1))
    joined = results(cli("qa", "-", later, "--format", "stackexchange", stdin=list(map(write, answers))))
    pairs = [{"id": each.id, "user": each.user, "time": each.time, "answer": each.text} for each in answers]
    pairs = [pairs[0] | {"question": question.text, "format": "html"}, pairs[1] | {"format": "html"}]
    assert joined == results(cli("qa", stdin=pairs))


def test_users_takes_links_from_the_posts_of_a_preset_or_a_table(cli, tmp_path):
    first = Said(10, 1, "I love it")
    stdin = [SHAPES["reddit"].write(said) for said in (Said(11, 2, "Superb", first), first)]
    users = results(cli("users", "--posts", "-", "--format", "reddit", stdin=stdin))
    assert {each["user"]: (each["posts"], each["links"]) for each in users} == {
        "user1": (1, 1),
        "user2": (1, 1),
    }

    (posts := tmp_path / "posts.csv").write_text("id,By,text,On\n2,bob,Superb,1\n1,ada,I love it,\n")
    (labels := tmp_path / "labels.tsv").write_text("By\tSentiment\ncy\tNEGATIVE\n")
    options = "--user-column", "by", "--parent-column", "on", "-o", tmp_path / "users.csv"
    assert results(cli("users", "--posts", posts, "--labels", labels, *options)) == []
    users = {row["user"]: (row["sentiment"], row["links"]) for row in rows_of(tmp_path / "users.csv")}
    assert users == {"ada": ("positive", "1"), "bob": ("positive", "1"), "cy": ("negative", "0")}


def test_labels_are_read_from_a_table(cli, tmp_path):
    (labels := tmp_path / "labels.csv").write_text("Tweet,Label\nI love it,Positive\nAwful,NEGATIVE\n")
    options = "--text-column", "tweet", "--sentiment-column", "label", "--json"
    [figures] = results(cli("evaluate", "posts", labels, *options))
    assert (figures["sentiment"]["posts"], figures["sentiment"]["accuracy"]) == (2, 1)


def test_json_in_another_encoding_is_refused_with_the_option_that_reads_it(cli, tmp_path):
    (posts := tmp_path / "posts.jsonl").write_bytes(b'{"text": "lovely caf\xe9"}\n')
    refused = cli("score", posts)
    assert (refused.returncode, "--encoding" in refused.stderr, "--format" in refused.stderr) == (
        1,
        True,
        False,
    )
    assert results(cli("score", posts, "--encoding", "cp1252"))[0]["sentiment"] == "positive"


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl.gz"])
def test_earlier_results_stay_until_a_run_has_new_ones(name, cli, tmp_path):
    (posts := tmp_path / "posts.csv").write_text("text\ngood\n")
    (out := tmp_path / name).write_text("earlier")
    out.chmod(0o600)
    assert cli("score", posts, "--text-column", "txet", "-o", out).returncode == 1
    assert out.read_text() == "earlier"
    assert cli("score", posts, "-o", out, "--model", "starter").returncode == 0
    assert b"positive" in (gzip.decompress if name.endswith("gz") else bytes)(out.read_bytes())
    assert (out.stat().st_mode & 0o777, len(list(tmp_path.iterdir()))) == (0o600, 2)


@pytest.mark.parametrize("name", ['Any "more"? Tell us', 'Any "more"?\nTell us'])
def test_a_column_whose_name_has_quotes_and_a_line_break_can_be_chosen(name, cli, tmp_path):
    (posts := tmp_path / "survey.csv").write_text('Ref,"Any ""more""?\nTell us"\n1,I love it\n')
    assert results(cli("score", posts, "--text-column", name))[0]["sentiment"] == "positive"


def test_a_table_that_lacks_questions_or_authors_is_remarked_on(cli, tmp_path):
    (table := tmp_path / "table.csv").write_text("Asked,answer,text\nDoes it leak?,No.,I love it\n")
    assert "--question-column" in cli("qa", table).stderr
    assert "--question-column" not in cli("qa", table, "--question-column", "asked").stderr
    assert "--user-column" in cli("users", "--posts", table).stderr


def test_suggestions_in_a_table_are_labels_once_they_are_filled_in(cli, tmp_path):
    stdin = [{"id": 1, "text": "the lid is a bit odd"}, {"id": 2, "text": "well that was something"}]
    table = tmp_path / "next.csv"
    assert cli("suggest", "--count", 2, "-o", table, stdin=stdin).returncode == 0
    rows = [row | {"sentiment": "neutral", "emotions": "awe"} for row in rows_of(table)]
    with table.open("w", newline="") as file:
        csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])
    done = cli("evaluate", "posts", table, "--json")
    assert (results(done)[0]["sentiment"]["posts"], "no emotion named awe" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("command", "named"),
    [
        ("send posts --keep text", "MOODWIRE_KEEP"),
        ("send links --text-column a", "no field text"),
        ("score --sentiment-column a", "--sentiment-column"),
        ("score --field answer=a", "no field answer"),
        ("demo --seconds 0 --text-column a", "--text-column"),
    ],
)
def test_a_flag_that_would_do_nothing_is_refused(command, named, kafka):
    done = kafka.cli(*command.split())
    assert (done.returncode, named in done.stderr) == (2, True)


def test_a_wrong_kind_of_file_gets_one_error_and_the_other_files_are_read(cli, tmp_path):
    files = {
        "links.jsonl": b'{"source": "a", "target": "b", "type": "like"}\n' * 10_000,
        "page.html": b"<p>one</p>\nand two\n" * 100,
        "photo.png": b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 100,
        "posts.txt": b"good\n",
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    done = cli("score", *files, cwd=tmp_path)
    assert [done.stderr.count(name) for name in files] == [1, 1, 1, 0]
    assert (done.returncode, len(done.stdout.splitlines()), "10,201 of the" in done.stderr) == (1, 1, True)
