"""The file commands on several cores."""

import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager

import psutil
import pytest

# Three cores on any machine, and processes from the second batch on.
COMMAND = (
    sys.executable,
    "-c",
    "import os; os.sched_getaffinity = lambda _: range(3)\n"
    "from stream_app.cli import main; from stream_app.files import processes\n"
    "processes._SECONDS_ALONE = 0; main.main()",
)
TEXTS = "I love it", "simply awful", "it ships on Monday", "😍", "Это ужасно"

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="without fork, one core does all the work")


def record(number):
    if number % 3001 == 7:
        return "not json"
    text, user = f"{TEXTS[number % 5]} {number}", f"u{number % 97}"
    fields = {"id": number, "time": 1e9, "user": user, "text": text, "answer": text}
    fields |= {"source": user, "target": f"u{number % 89}", "type": "follow"}
    return json.dumps(fields | ({"late": "=1"} if number == 7000 else {}))


@pytest.mark.parametrize(
    "arguments",
    [
        "score in",
        "score in -o out.csv",
        "qa in --model fast -o out.tsv",
        "users --posts in --links in -o out.csv",
    ],
)
def test_results_and_reports_do_not_depend_on_the_cores(arguments, tmp_path):
    (tmp_path / "in").write_text("\n".join(map(record, range(8000))))

    def run(*options):
        done = subprocess.run([*COMMAND, *arguments.split(), *options], cwd=tmp_path, capture_output=True)
        reports = [line for line in done.stderr.splitlines() if line.startswith(b"in:")]
        return (
            done.returncode,
            reports,
            done.stdout + b"".join(path.read_bytes() for path in tmp_path.glob("out*")),
        )

    status, reports, results = run("--cores", "1")
    assert (status, reports[1][:8], results.count(b"\n") > 97) == (1, b"in:3009:", True)
    assert run() == (status, reports, results)


@contextmanager
def scoring():
    """A `score` that has started its helpers, and waits for more input."""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*COMMAND, "score"], text=True, **pipes) as process:
        try:
            for number in range(3):
                print(record(number), file=process.stdin, flush=True)
                assert json.loads(process.stdout.readline())["id"] == str(number)
            yield process, psutil.Process(process.pid).children()
        finally:
            process.kill()


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_pipes_lines_are_answered_at_once_and_no_helper_outlives_the_command(how, all_gone, tmp_path):
    with scoring() as (process, helpers):
        assert len(helpers) == 3
        process.send_signal(how)
        all_gone(helpers, tmp_path / "nothing")
        assert "Traceback" not in process.stderr.read()


def test_a_helper_that_is_killed_is_an_error_and_no_silent_gap():
    with scoring() as (process, helpers):
        for helper in helpers:
            helper.kill()
        _, errors = process.communicate(record(3) + "\n")
        assert (process.returncode, errors.splitlines()[-1].endswith("try --cores 1")) == (1, True)
