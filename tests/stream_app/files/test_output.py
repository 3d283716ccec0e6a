"""What the file commands write."""

import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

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
