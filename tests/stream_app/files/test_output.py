"""What the file commands write."""

import csv
import io
import json
import random
import re
import signal
import subprocess
import sys
import time
from datetime import datetime
from pathlib import Path

import msgspec
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from stream_app.files.csv_output import CsvWriter
from stream_app.files.parquet import ParquetWriter
from stream_app.files.result_columns import InputRows

MOODWIRE = Path(sys.executable).with_name("moodwire")
UNSAFE = "\x7f\x85\x9b\u061c\u200f\u2028\u202e\u2066"


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_run_that_is_cut_short_leaves_no_file_under_the_final_name(how, tmp_path):
    command = [MOODWIRE, "score", "--output", tmp_path / "x.jsonl.gz"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        process.stdin.write(b'{"text": "good"}\n')
        process.stdin.flush()
        while process.poll() is None and not any(path.stat().st_size for path in tmp_path.iterdir()):
            time.sleep(0.05)
        process.send_signal(how)
        assert process.wait() != 0
    assert [path.name for path in tmp_path.iterdir()] == ["x.jsonl.gz.part"] * (how == signal.SIGKILL)


@pytest.mark.parametrize(
    "command", ["score --keep note", "qa --keep note", "suggest --count 1", "users --posts -"]
)
def test_characters_that_a_terminal_obeys_are_escaped(command, cli):
    name = f"a{UNSAFE}é"
    record = {"id": name, "user": name, "note": name, "text": "I love the lid", "answer": "I love it"}
    done = cli(*command.split(), stdin=json.dumps(record, ensure_ascii=False))
    assert name in json.loads(done.stdout).values()
    assert set(done.stdout) & {*UNSAFE, "é"} == {"é"}


def safe(cell):
    """The rule for a cell of CSV, written with regular expressions."""
    cell = re.sub("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]", "\ufffd", cell)
    is_formula = re.match(r"\s*[-=+@－＝＋＠]|\t", cell) and not re.fullmatch(r"[-+]\d+([.,]\d+)?", cell)
    return "'" + cell if is_formula else cell


@pytest.mark.parametrize("delimiter", ",\t")
def test_any_cells_come_back_safe_through_the_csv_module_whichever_columns_each_page_has(delimiter):
    draw, file, expected = random.Random(0), io.BytesIO(), []
    writer = CsvWriter(file, delimiter.encode())

    def text():
        return "".join(
            draw.choices('a1.,;:"\\\n\r\t \0\x7f\x9b\xa0\u202e\u3000-+=@＝é😍[]{}', k=draw.randrange(5))
        )

    for header, field in (["a", "b"], "x"), (["b", "c"], "y"), (["a", "b", "c"], "x"):
        cells = [[text() for _ in header] for _ in range(1000)]
        shown = [[text() + "a", text() + "b"] for _ in cells]
        results = [
            b'{"kept":{ "k" : [1, "a,]"] },"polarity":{"positive":0.1200},"%b":%b}'
            % (field.encode(), msgspec.json.encode(each))
            for each in shown
        ]
        writer.add(writer.page(results, InputRows(header, cells)))
        for row, each in zip(cells, shown, strict=True):
            given = dict(zip(header, map(safe, row), strict=True)) | {field: safe("; ".join(each))}
            expected.append(dict.fromkeys("abcxy", "") | given | {"positive": "0.12"})
    writer.close()
    lines = io.StringIO(file.getvalue().decode("utf-8-sig"), newline="")
    assert list(csv.DictReader(lines, delimiter=delimiter)) == expected


def test_the_same_posts_give_the_same_results_from_every_type_of_file_and_in_parquet(cli, tmp_path):
    texts = 'Superb, "really"\nI love it 😍', "=awful", "", "it ships on Monday"
    posts = [
        {"id": 10 + at, "user": f"zoë{at}", "time": datetime(2024, 3, 4, 9, at), "text": text, "stars": at}
        for at, text in enumerate(texts)
    ]
    rows = [list(posts[0]), *(list(post.values()) for post in posts)]
    (tmp_path / "posts.json").write_bytes(msgspec.json.encode(posts))
    with (tmp_path / "posts.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    pq.write_table(pa.Table.from_pylist(posts), tmp_path / "posts.parquet")
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.active["D3"].data_type = "s"  # Not a formula.
    book.save(tmp_path / "posts.xlsx")

    lines = cli("score", *sorted(tmp_path.iterdir())).stdout.splitlines()
    assert (len(lines), lines) == (16, lines[:4] * 4)

    assert cli("score", tmp_path / "posts.parquet", "-o", tmp_path / "out.parquet").returncode == 0
    written = pq.read_table(tmp_path / "out.parquet").to_pylist()
    for row, post, result in zip(written, posts, map(json.loads, lines), strict=False):
        assert {name: row[name] for name in post} == post
        assert row["updated"] == datetime.fromisoformat(result["updated"])
        fields = result.keys() - {*post, "updated"}
        assert {name: row[name] for name in fields} == {name: result[name] for name in fields}
    assert len(written) == 4


def test_a_parquet_column_takes_a_type_that_holds_the_values_of_every_page():
    writer = ParquetWriter(file := io.BytesIO())
    writer.add(writer.page([b'{"a": null, "b": 1, "c": {"x": 1}, "d": 1, "e": {}}']))
    writer.add(writer.page([b'{"a": [1], "b": 0.5, "c": {"y": 2}, "d": "x", "f": true}']))
    writer.close()
    assert pq.read_table(file).to_pylist() == [
        {"a": None, "b": 1, "c": {"x": 1, "y": None}, "d": "1", "e": "{}", "f": None},
        {"a": [1], "b": 0.5, "c": {"x": None, "y": 2}, "d": "x", "e": None, "f": True},
    ]


def test_without_pyarrow_the_error_names_the_extra(tmp_path):
    program = "import sys; sys.modules['pyarrow'] = None; from stream_app.cli.main import main; main()"
    command = [sys.executable, "-c", program, "users", "--links", "-", "-o", tmp_path / "out.parquet"]
    done = subprocess.run(command, input="", capture_output=True, text=True)
    assert (done.returncode, "moodwire[parquet]" in done.stderr, list(tmp_path.iterdir())) == (2, True, [])
