"""The SQL of docs/warehouses.md, on real engines."""

import json
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
import uuid
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.stream_app.conftest import Kafka

PAGE = (Path(__file__).parents[2] / "docs/warehouses.md").read_text()
ENGINES = ["ClickHouse", "DuckDB", "PostgreSQL"]
QUERY = 'SELECT id, "user", sentiment, subjects FROM posts'
ODD = 'o\'dd\t"id" \\u0000 \\ 😍'
CLICKHOUSE = """
import sys
from chdb.session import Session
with Session("clickhouse") as session:
    for statement in sys.stdin.read().split(";"):
        result = session.query(statement, "JSONEachRow")
    print(result)
"""


def rows_of(command, sql, folder):
    done = subprocess.run(command, input=sql, capture_output=True, text=True, cwd=folder)
    assert done.returncode == 0, done.stderr
    return [tuple(json.loads(line).values()) for line in done.stdout.splitlines() if line]


@pytest.fixture
def clickhouse(tmp_path):
    """In a process of its own, since the engine starts many threads and takes over signals."""
    if not find_spec("chdb"):
        pytest.skip("chdb, which holds ClickHouse, is not installed")
    return lambda sql: rows_of([sys.executable, "-c", CLICKHOUSE], sql + QUERY, tmp_path)


@pytest.fixture
def duckdb(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.importorskip("duckdb").connect() as connection:
        yield lambda sql: connection.execute(sql + QUERY).fetchall()


@pytest.fixture
def postgresql(tmp_path, program):
    """A server of its own, on a socket in a temporary folder. It will not run as root."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    programs = (debian[-1] if debian else Path(program("initdb"))).parent
    owner = {"user": "nobody"} if os.geteuid() == 0 else {}
    with tempfile.TemporaryDirectory() as folder:
        if owner:
            shutil.chown(folder, "nobody")

        def control(name, *arguments):
            subprocess.run([programs / name, "-D", "data", *arguments], cwd=folder, check=True, **owner)

        psql = [programs / "psql", "-qAtX", "-v", "ON_ERROR_STOP=1", "-h", folder, "postgres", "tester"]
        control("initdb", "--no-sync", "--no-locale", "-E", "UTF8", "-U", "tester", "-A", "trust")
        control("pg_ctl", "-o", f"-k {folder} -h '' -F", "-l", "log", "-t", "300", "start")
        try:
            yield lambda sql: rows_of(psql, f"{sql}SELECT row_to_json(post) FROM ({QUERY}) post;", tmp_path)
        finally:
            control("pg_ctl", "-m", "immediate", "stop")


def version(id, second, sentiment=None, **fields):
    """A result's line, or with no sentiment a tombstone's."""
    line = {"id": id, "updated": f"2026-01-02T09:00:{second}Z"}
    if sentiment is None:
        return line | {"deleted": True}
    return line | {"user": "ada", "subjects": ["acme"], "sentiment": sentiment} | fields


def made_up_results():
    """Files of results in the order of loading, and the sentiment that each id must be left with."""
    draw, lines, expected = random.Random(0), [], {}
    for id in map(str, range(200)):
        times = sorted(draw.sample(range(10**6), draw.randint(1, 4)))
        history = [version(id, f"00.{at:06}", draw.choice(["negative", "positive", None])) for at in times]
        lines += history + draw.choices(history, k=2)
        expected[id] = history[-1].get("sentiment")
    draw.shuffle(lines)
    first, second = lines[:500], lines[500:]
    # On a tie a deletion wins, and then the later line, within one file and across two.
    first += [version("a", 10), version("a", 10, "positive"), version("b", 10), version("c", 10, "neutral")]
    second += [version("b", 10, "positive"), version("c", 10, "positive"), version(ODD, 10, "neutral")]
    second += [version(ODD, 10, "negative", kept={"note": "\0"})]
    texts = ["".join(json.dumps(line) + "\n" for line in each) for each in (first, second, lines[:500])]
    return texts, expected | {"c": "positive", ODD: "negative"}


@pytest.fixture(scope="module")
def tailed(broker, cli):
    """What the page's command prints after a worker has met an edit, a repeat and a deletion."""
    with ExitStack() as stack:
        kafka = Kafka(broker, f"test-{uuid.uuid4().hex[:8]}", stack, cli)
        post = {"user": "ada", "subjects": ["acme"], "text": "I love it", "time": "2026-01-01"}
        edit = post | {"id": "edited", "text": "I hate it", "updated": "2026-01-02"}
        kafka.produce("posts", [post | {"id": id} for id in ("edited", "gone")])
        kafka.worker(posts_model="fast")
        kafka.read("post-sentiment", 2)
        kafka.produce("posts", [edit, edit, None], keys=[None, None, b"gone"])
        kafka.wait(lambda: kafka.committed("posts") == 5)
        done = kafka.cli(*re.search(r"^moodwire (tail .*) >", PAGE, re.MULTILINE)[1].split())
    assert done.returncode == 0, done.stderr
    assert len(done.stdout.splitlines()) >= 4
    return done.stdout


@pytest.mark.parametrize("engine", ENGINES)
def test_each_id_keeps_its_newest_version_and_deleted_ones_are_dropped(engine, tailed, tmp_path, request):
    run, section = request.getfixturevalue(engine.lower()), PAGE.split(f"## {engine}\n")[1].split("\n## ")[0]
    create, load = re.findall(r"```sql\n(.*?)```", section, re.DOTALL)
    texts, expected = made_up_results()
    for number, text in enumerate([texts[0] + tailed, *texts[1:]]):
        (tmp_path / "results.jsonl").write_text(text)
        rows = run(load if number else create + load)
    expected["edited"] = "negative"
    assert sorted(rows) == sorted((id, "ada", each, ["acme"]) for id, each in expected.items() if each)
