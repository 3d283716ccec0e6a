"""docs/monitor-your-brand.md on real Kafka. Its commands run as written, and show what it says they do."""

import json
import re
import subprocess
import sys
from pathlib import Path

from stream_app.local.worker import MOODWIRE, without_settings
from tests.stream_app.report.samples import data_of
from tests.test_docs import BLOCK, COMMAND, WALKTHROUGH


def test_the_walkthrough(kafka, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    environment = without_settings() | kafka.environment | {"MOODWIRE_POSTS_MODEL": "fast"}
    environment["PATH"] = f"{Path(sys.executable).parent}:{environment['PATH']}"
    printed = {}

    def follow(text):
        for _, block in BLOCK.findall(text):
            for command in COMMAND.findall(block):
                shell = ["bash", "-o", "pipefail", "-c", command]
                done = subprocess.run(
                    shell, input="", capture_output=True, text=True, timeout=300, env=environment
                )
                assert done.returncode == 0, f"{command}\n{done.stderr}"
                printed[re.search(r"moodwire (\w+)|$", command)[1]] = done.stdout

    before, worker, after = re.split(
        r"```sh\nmoodwire broker\nmoodwire (worker .*)\n```", WALKTHROUGH.read_text()
    )
    follow(before)
    kafka.worker(command=[*MOODWIRE, *worker.split()], posts_model="fast")
    follow(after)

    assert [target["subject"] for target in json.loads(printed["score"])["targets"]] == ["Acme"]
    first, live, better = (data_of(Path(f"{name}.html").read_text()) for name in ("report", "live", "better"))
    _, acme, *rivals = first["sections"]
    assert [each["periods"]["change"] == "up" for each in (acme, *rivals)] == [True, False, False]
    assert any("fee" in each["name"] and each["periods"]["change"] == "up" for each in acme["topics"])
    assert any("login error" in alert["summary"] for alert in first["alerts"])
    assert "“cash machine”" in json.loads(printed["tail"])["summary"]
    assert "“cash machine”" in live["alerts"][0]["summary"]
    assert {"fees", "cards"} <= {each["name"] for each in better["sections"][1]["categories"]}
