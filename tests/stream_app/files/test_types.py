"""Each type of file, as people save it, from bytes to native messages."""

import codecs
import csv
import gzip
import io
import json
import random
import tracemalloc
import zipfile
from datetime import UTC, datetime

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from moodwire.ingest.reading import Reader
from moodwire.messages.batch import Batch
from moodwire.messages.fields import MAX_MESSAGE_BYTES
from moodwire.messages.labels import PostLabel
from moodwire.messages.links import Link
from moodwire.messages.posts import Post
from stream_app.files import opening
from stream_app.files.columns import Layout
from stream_app.files.opening import UnreadableFileError
from stream_app.files.types import chunks_of

POSTS = [
    {"id": "007", "user": "zoë", "text": 'Superb, "really"; I love it\n[twice] {over}\\'},
    {"id": "2", "user": "bob", "text": "café\tawful"},
]


def table(rows=None, header=("id", "user", "text"), **dialect):
    text = io.StringIO()
    rows = [post.values() for post in POSTS] if rows is None else rows
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows([header, *rows])
    return text.getvalue()


def read(content, name="posts.csv", encoding=None, record=Post, kind="posts", **layout):
    """The records that are read, and the cause for each line that is not."""
    file = io.BufferedReader(io.BytesIO(content if isinstance(content, bytes) else content.encode()))
    records, causes = [], {}
    for values, lines, *_ in chunks_of(file, name, Layout(kind, **layout), encoding=encoding):
        entries, refusals = Reader(record)(Batch(values, [None] * len(values), [2e9] * len(values)))
        records += [entry.record for entry in entries]
        causes |= {lines[source]: cause for source, cause in refusals}
    return records, causes


LINES = "".join(json.dumps(post, ensure_ascii=False) + "\n" for post in POSTS)
VARIANTS = {
    "clean.csv": table(),
    "semicolons.csv": table(delimiter=";"),
    "bars.csv": table(delimiter="|"),
    "quoted.csv": table(quoting=csv.QUOTE_ALL),
    "hint.csv": "sep=;\n" + table(delimiter=";"),
    "title.csv": "Reviews of May,,\n,,\n\n" + table(),
    "comments.csv": "# Exported: May 3, 2024\n# Source: shop\n" + table(),
    "names.csv": table(header=(" ID", "User ", " TEXT ")),
    "spaced.csv": 'id, user, text\n007, zoë, "Superb, ""really""; I love it\n[twice] {over}\\"\n'
    "2, bob, café\tawful",
    "empty-rows.csv": table([[], POSTS[0].values(), ["", " ", ""], POSTS[1].values(), []]),
    "empty-columns.csv": table([[*post.values(), "", ""] for post in POSTS], ("id", "user", "text", "")),
    "joined.csv": table([POSTS[0].values()]) + "\ufeff" + table([POSTS[1].values()]),
    "clean.tsv": table(delimiter="\t"),
    "excel.txt": table(delimiter="\t"),
    "-": table(),
    "clean.jsonl": LINES,
    "blank.jsonl": "\n \n" + LINES.replace("}\n", "} \n\n").rstrip(),
    "lines.txt": LINES,
    "array.json": json.dumps(POSTS),
    "indented.json": json.dumps(POSTS, indent=2, ensure_ascii=False),
    "objects.json": "\n".join(json.dumps(post, indent=1) for post in POSTS),
}
SAVED = {
    "plain": lambda text: text.encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
    "mark and CRLF": lambda text: codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "UTF-16": lambda text: text.encode("utf-16"),
}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("name", VARIANTS)
def test_an_ordinary_variant_gives_the_clean_records_wherever_its_blocks_end(monkeypatch, name, saved):
    for size in (2**16, 5, 32, 33) if name not in ("-", "excel.txt") else (2**16,):
        monkeypatch.setattr(opening, "BLOCK_BYTES", size)
        assert read(SAVED[saved](VARIANTS[name]), name) == ([Post(**post) for post in POSTS], {})


@pytest.mark.parametrize("name", ["clean.csv", "clean.jsonl", "indented.json"])
def test_another_encoding_is_read_when_named_and_else_refused(name):
    content = VARIANTS[name].encode("cp1252")
    assert read(content, name, "cp1252") == ([Post(**post) for post in POSTS], {})
    for encoding in (None, "ascii"):
        records, causes = read(content, name, encoding)
        assert (records, len(causes)) == ([], 2)


def test_plain_text_has_a_post_a_line():
    records, _ = read('text me, please\n\n[sic] {"a"}\n', "posts.txt")
    assert [record.text for record in records] == ["text me, please", '[sic] {"a"}']


def test_one_column_keeps_its_commas_and_tsv_its_bare_quotes():
    assert [post.text for post in read('text\nGood, or so\n"a\nb"\n')[0]] == ["Good, or so", "a\nb"]
    records, _ = read('id\ttext\n1\t"Great" phone\n2\t"It opens\n3\tand closes"\n', "posts.tsv")
    assert [post.text for post in records] == ['"Great" phone', '"It opens', 'and closes"']


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ('2,,"never closed', "quote"),
        ('2,,"Great" phone', "quote"),
        ("2,,good, but loud", "needs quotes"),
        ("Total: 2", "this row 1"),
        ("1.23457E+18,,good", "rounded"),
        ("2,45293.5,good", "count of days"),
        ("2,01/02/2024,good", "ISO 8601"),
        ("2,," + "a" * 100_001, "100,000"),
        ("2,," + "a" * 3 * MAX_MESSAGE_BYTES, "1 MiB"),
        ('2,,"' + "9,,a line\n" * 200_000 + '"', "1 MiB"),
    ],
    ids=lambda given: given[:20],
)
def test_a_row_that_is_bad_or_ambiguous_is_refused_alone(row, cause):
    records, causes = read(f'id,time,text\n1,,first\n{row}\n3,,third\n4,,"fourth, and last"\n')
    assert [record.id for record in records] == ["1", "3", "4"]
    assert [(line, cause in said) for line, said in causes.items()] == [(3, True)]


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        ("id,review\n1,good\n", "the first row has id, review. Name the right one with --text-column"),
        ("Who,,What\nid,user,text\n1,a,good\n", "delete the rows above it"),
        ("text,Text\na,b\n", "two columns"),
        (b"PK\3\4...", "not a workbook"),
        ("id,text\n1,good\n".encode("utf-16-le"), "--encoding"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(content, problem):
    with pytest.raises(UnreadableFileError, match=problem):
        read(content)


def test_cells_are_read_as_their_fields_need():
    content = (
        "When,Body,subjects,deleted,user,format\n 2024-02-01T00:00:00,<b>Hi</b>,acme; zed,FALSE,NULL,HTML\n"
    )
    assert read("id,text\n12.0,Hi")[0][0].id == "12"
    records, _ = read(content, fields={"text": "body", "time": "when"})
    assert records == [
        Post(id=records[0].id, time="2024-02-01T00:00:00", text="Hi", subjects=("acme", "zed"))
    ]
    [label], _ = read('text,Sentiment,emotion\nHi,POSITIVE,"Joy, fear"\n', record=PostLabel, kind="labels")
    assert (label.sentiment, label.emotions) == ("POSITIVE", ["Joy", "fear"])


def test_a_bad_item_of_an_array_is_refused_alone_and_an_array_that_is_cut_short_says_so():
    records, causes = read('[{"text": "a"},\n{"text": b},\n3,\n{"text": "c"}]', "posts.json")
    assert ([record.text for record in records], list(causes)) == (["a", "c"], [2, 3])
    with pytest.raises(UnreadableFileError, match="brackets"):
        read('[{"text": "a"},', "posts.json")


def test_any_texts_come_back_as_the_csv_and_json_modules_wrote_them(monkeypatch):
    draw = random.Random(0)
    monkeypatch.setattr(opening, "BLOCK_BYTES", 101)
    texts = ["".join(draw.choices('ab ,;"\\\n[]{}é😍', k=draw.randrange(12))) for _ in range(2000)]
    rows = [(number, "ada", text) for number, text in enumerate(texts)]
    files = {f"{delimiter}.csv": table(rows, delimiter=delimiter) for delimiter in ",;\t"}
    files["posts.json"] = json.dumps([{"text": text} for text in texts], ensure_ascii=False)
    for name, content in files.items():
        records, causes = read(content, name)
        assert ([record.text for record in records], causes) == (texts, {})


@pytest.mark.parametrize(
    "content",
    [
        "id,type,body\n1,image,see this\n2,text,awful\n3,text,good\n",
        ",type,body\n0,text,awful\n1,text,good\n",
        "id,type,body\n\n1,text,awful\n\n2,text,good\n",
        "id,type,body\na,text,good, but loud\nb,text,bad, and loud\n",
        "id;body\n1;send, text, call\n2;good\n",
        "1,,\n2,text,awful\n3,text,good\n",
        "comment\ngood\ntext\nawful\n",
    ],
)
def test_a_row_of_data_is_never_taken_for_the_header(content):
    with pytest.raises(UnreadableFileError, match="no column is named text"):
        read(content)


@pytest.mark.parametrize("delimiter", ",;\t|")
def test_a_table_with_no_header_is_read_by_the_numbers_of_its_columns(delimiter):
    content = table([POSTS[1].values(), ["1", "2", "3"]], POSTS[0].values(), delimiter=delimiter)
    records, _ = read(content, "-", fields={"id": "1", "user": "2", "text": "3"})
    assert records == [*(Post(**post) for post in POSTS), Post(id="1", user="2", text="3")]


@pytest.mark.parametrize(
    ("content", "links"),
    [
        ("1 2\n2  3\n", ["12", "23"]),
        ("# Undirected graph: friends\n# FromNodeId\tToNodeId\n1\t2\n", ["12", "21"]),
        ("Source;Target;Type;Id\na;b;Undirected;0\nb;c;Directed;1\n", ["ab", "bc", "ba"]),
    ],
)
def test_an_edge_list_gives_follows_both_ways_where_it_is_undirected(content, links):
    records, causes = read(content, "edges.txt", record=Link, kind="links")
    assert (records, causes) == ([Link(source=a, target=b, type="follow") for a, b in links], {})


def parquet(columns, **options):
    pq.write_table(pa.table(columns), file := io.BytesIO(), **options)
    return file.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook(write_only=True)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def test_parquet_columns_are_read_by_their_types():
    columns = {
        "ID": pa.array([2**63 + 1, None], pa.uint64()),
        "user": [12.0, float("nan")],
        "time": pa.array([datetime(2024, 3, 4, 9, tzinfo=UTC), None], pa.timestamp("ns", "UTC")),
        "review": [{"body": "Superb"}, {"body": "Awful"}],
        "subjects": [["a, b"], None],
        "format": pa.array(["text", "text"]).dictionary_encode(),
    }
    first, second = read(parquet(columns), fields={"text": "review.body"})[0]
    assert (first.id, first.user, first.subjects) == (str(2**63 + 1), "12", ("a, b",))
    assert (first.time, second.text, second.user) == ("2024-03-04T09:00:00+00:00", "Awful", None)


def test_a_workbooks_first_sheet_with_a_header_is_read_and_an_id_that_lost_digits_is_refused():
    rows = [["Reviews"], [], ["id", "time", "text"], [7, datetime(2024, 3, 4, 9), 5], [], [2**60, None, "a"]]
    notes = []
    records, causes = read(workbook(Cover=[["About"]], Data=rows), note=notes.append)
    assert records == [Post(id="7", time="2024-03-04T09:00:00", text="5")]
    assert ("rounded" in causes[6], "not Cover" in notes[0]) == (True, True)


def inflated_workbook():
    with zipfile.ZipFile(file := io.BytesIO(workbook(Data=[["text"]])), "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet2.xml", b" " * 2**25)
    return file.getvalue()


BOMBS = {
    "line.jsonl.gz": lambda: gzip.compress(b'{"text": "') + gzip.compress(b"a" * 2**24) * 1000,
    "item.json.gz": lambda: gzip.compress(b'[{"text": "') + gzip.compress(b"a" * 2**24) * 1000,
    "lines.csv.gz": lambda: gzip.compress(b"text\n") + gzip.compress((b"a" * 2**21 + b"\n") * 8) * 1000,
    "spaces.txt.gz": lambda: gzip.compress((b" " * 63 + b"\n") * 2**18) * 1000,
    "sheet.xlsx": inflated_workbook,
    "page.parquet": lambda: parquet({"text": ["a" * 2**27]}, compression="zstd", write_statistics=False),
    "repeats.parquet": lambda: parquet(
        {"text": pa.DictionaryArray.from_arrays([0] * 10_000, ["a" * 2**21])}, store_schema=False
    ),
}


@pytest.mark.parametrize("name", BOMBS)
def test_a_small_file_that_unpacks_past_the_limits_is_refused_early_in_little_memory(name):
    content = BOMBS[name]()
    tracemalloc.start()
    try:
        with pytest.raises(UnreadableFileError, match="unpack"):
            read(content, name)
        assert tracemalloc.get_traced_memory()[1] < 100e6
    finally:
        tracemalloc.stop()
