"""`moodwire report`, from files and from real Kafka."""

import json
import re
import subprocess
import time
from collections import Counter
from contextlib import contextmanager
from datetime import datetime
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

import psutil
import pytest

from stream_app.demo.history import sample_history
from stream_app.local.tether import tethered
from stream_app.local.worker import MOODWIRE, without_settings
from tests.stream_app.report.samples import DAY, END, data_of, lines_of

SUBJECTS = "acme=acme,@acmehelp;cobalt=cobalt,@cobalthelp"
SCORING = "--model", "fast", "--subject", SUBJECTS
# The history of the last two days, with an outage in it.
HISTORY = [
    post for post in sample_history(END) if datetime.fromisoformat(post["time"]).timestamp() > END - 2 * DAY
]
CHANGES = [
    {"id": "edited", "user": "ada", "time": END - 900, "updated": END - 60, "text": "I love the tortoise"},
    {"id": "edited", "user": "ada", "time": END - 900, "text": "I hate the aardvark"},
    {"id": "deleted", "user": "bob", "time": END - 800, "text": "I hate the badger"},
    {"id": "deleted", "deleted": True},
    {"id": "erased", "user": "erased-user", "time": END - 700, "text": "I hate the cheetah"},
    {"id": "famous", "user": "famous", "time": END - 600, "text": "I hate this"},
    *HISTORY[:20],
]
LINKS = [
    *(
        {"source": f"fan{n}", "target": user, "type": "follow", "time": END - DAY}
        for n in range(9)
        for user in ("famous", "erased-user")
    ),
    {"user": "erased-user", "deleted": True},
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    (folder / "posts.jsonl").write_text(lines_of(HISTORY + CHANGES))
    (folder / "links.jsonl").write_text(lines_of(LINKS))
    return folder


@pytest.fixture(scope="module")
def page(cli, folder):
    done = cli("report", "posts.jsonl", "--links", "links.jsonl", "-o", "page.html", *SCORING, cwd=folder)
    assert done.returncode == 0, done.stderr
    return (folder / "page.html").read_text()


@contextmanager
def served(*arguments, environment=()):
    """A function that fetches the page from `report --serve`."""
    command = *MOODWIRE, "report", "--serve", "--port", "0", *arguments
    with tethered(command, env=without_settings() | dict(environment), stderr=subprocess.PIPE) as server:
        address = next(
            found[0] for line in server.stderr if (found := re.search(r"http://\S+/", line.decode()))
        )
        listening = [each for each in psutil.Process(server.pid).net_connections() if each.status == "LISTEN"]
        assert [each.laddr.ip for each in listening] == ["127.0.0.1"]

        def fetch(**headers):
            with build_opener(ProxyHandler({})).open(
                Request(address, headers=headers), timeout=120
            ) as response:
                return response.read().decode()

        yield fetch


def test_edits_deletions_erasures_and_repeats(page):
    everything = data_of(page)["sections"][0]
    assert everything["posts"] == len(HISTORY) + 2
    assert "tortoise" in page
    assert [word for word in ("aardvark", "badger", "cheetah", "erased-user") if word in page] == []
    assert everything["users"][0]["name"] == "famous"
    assert everything["users"][0]["influence"] > 2


def test_counts_and_alerts_are_those_of_the_trends_command(page, cli, folder):
    def trends(*options):
        done = cli("trends", "posts.jsonl", "--links", "links.jsonl", *options, *SCORING, cwd=folder)
        return list(map(json.loads, done.stdout.splitlines()))

    report, totals = data_of(page), Counter()
    for window in trends():
        totals.update(
            {(window["subject"], name): window[name] for name in ("negative", "neutral", "positive")}
        )
    assert [section["mix"]["counts"] for section in report["sections"]] == [
        [totals[subject, name] for name in ("negative", "neutral", "positive")]
        for subject in ("overall", "acme", "cobalt")
    ]
    alerts = [
        (each["summary"], [report["posts"][at][0] for at in each["examples"]]) for each in report["alerts"]
    ]
    assert alerts[::-1] == [(each["summary"], each["examples"]) for each in trends("--alerts")]
    assert "login error" in alerts[-1][0]


def test_from_kafka_it_equals_the_report_from_files_and_keeps_current(page, kafka):
    kafka.produce("posts", [*HISTORY, b"not JSON", *CHANGES])
    kafka.produce("links", LINKS)
    kafka.worker(posts_model="fast", subjects=SUBJECTS)

    def comparable(page):
        return data_of(page) | {"made": None, "reload_seconds": None}

    with served(environment=kafka.environment) as fetch:
        kafka.wait(lambda: kafka.committed("posts", "posts") == len(HISTORY) + len(CHANGES) + 1)
        kafka.wait(lambda: comparable(fetch()) == comparable(page))
        assert comparable(kafka.cli("report", "--live").stdout) == comparable(page)

        kafka.produce("posts", [{"id": "late", "time": END - 30, "text": "I love the dolphin"}])
        kafka.wait(lambda: "dolphin" in fetch())
        kafka.produce("posts", [None], keys=[b"late"])
        kafka.produce("links", [{"user": "ada", "deleted": True, "time": time.time()}])
        assert [word for word in ("dolphin", "tortoise") if word in fetch()] == []


def test_a_served_file_is_read_again_when_it_changes(tmp_path):
    (posts := tmp_path / "posts.jsonl").write_text(lines_of(HISTORY[:3]))
    with served(posts, *SCORING) as fetch:
        assert data_of(fetch())["sections"][0]["posts"] == 3
        posts.unlink()
        with pytest.raises(HTTPError, match="503"):
            fetch()
        posts.write_text(lines_of(HISTORY[:5]))
        assert data_of(fetch(Host="localhost"))["sections"][0]["posts"] == 5
        with pytest.raises(HTTPError, match="403"):
            fetch(Host="example.com")


def test_a_bad_record_is_reported_and_the_rest_are_shown(cli):
    done = cli("report", *SCORING, stdin=f"{lines_of(HISTORY[:2])}not JSON\n")
    assert (done.returncode, data_of(done.stdout)["sections"][0]["posts"]) == (1, 2)
    assert "<stdin>:3: not JSON" in done.stderr
    assert "Records or files that could not be read: 1." in data_of(done.stdout)["notes"]


def test_a_run_that_reads_nothing_keeps_the_earlier_page(cli, tmp_path):
    (earlier := tmp_path / "page.html").write_text("earlier")
    assert cli("report", "-o", earlier, *SCORING, stdin='{"no": "text"}\n').returncode == 1
    assert earlier.read_text() == "earlier"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("posts.jsonl -o posts.jsonl", "is also an input"),
        ("posts.jsonl --live", "take no files"),
        ("posts.jsonl --serve -o page.html", "writes no file"),
        ("posts.jsonl --period soon", "--period is a length"),
    ],
)
def test_wrong_usage(cli, folder, arguments, words):
    done = cli("report", *arguments.split(), cwd=folder)
    assert done.returncode == 2
    assert words in done.stderr
