import io
import json
import signal
import subprocess
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import psutil
from rich.console import Console

from moodwire.messages.batch import Batch
from stream_app.demo.posts import LatestPostsScene
from stream_app.local.broker import free_ports
from stream_app.local.tether import tethered
from stream_app.local.worker import MOODWIRE, without_settings
from tests.stream_app.report.samples import data_of


def test_it_scores_sample_traffic_and_ctrl_c_leaves_nothing_behind(all_gone):
    options = {"env": without_settings(), "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with tethered([*MOODWIRE, "demo"], **options) as demo:
        line = next(line for line in demo.stdout if b"top topic" in line)
        address = next(each for each in demo.stderr if b"The report is at" in each).split()[-1]
        with build_opener(ProxyHandler({})).open(address.decode(), timeout=120) as response:
            assert data_of(response.read().decode())["sections"][0]["posts"]
        children = psutil.Process(demo.pid).children(recursive=True)
        [folder] = [Path(child.cwd()) for child in children if child.name() == "java"]
        demo.send_signal(signal.SIGINT)
        _, messages = demo.communicate(timeout=60)
    assert b"% positive" in line
    assert demo.returncode == 0
    assert b"Traceback" not in messages
    all_gone(children, folder)


def test_off_a_terminal_it_ends_with_its_file(cli, tmp_path):
    (tmp_path / "posts.jsonl").write_text('{"text": "I love it"}\nnot json\n{"text": "I hate it"}\n')
    port, http_port = free_ports(0, 0)
    ports = "--port", port, "--http-port", http_port
    done = cli("demo", tmp_path / "posts.jsonl", *ports, env=without_settings())
    assert f"Kafka is at 127.0.0.1:{port}." in done.stderr
    assert f":{http_port}/metrics" in done.stderr
    assert done.returncode == 1
    assert "posts.jsonl:2: not JSON" in done.stderr
    assert done.stdout.splitlines()[-1].startswith("2 posts")
    assert "50% positive, 50% negative" in done.stdout.splitlines()[-1]


def test_a_post_is_shown_as_text():
    result = {"status": "ok", "sentiment": "positive", "score": 1, "emotion": "joy"}
    scene = LatestPostsScene()
    scene.see(Batch([json.dumps(result | {"kept": {"text": "[red]a\x1b[2J :smile:"}}).encode()], [None], [0]))
    console = Console(file=io.StringIO())
    console.print(scene.render())
    assert "[red]a [2J :smile:" in console.file.getvalue()
