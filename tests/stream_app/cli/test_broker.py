import socket
import subprocess
from pathlib import Path

import psutil

from stream_app.local.worker import MOODWIRE


def test_it_serves_on_loopback_only_and_leaves_nothing_even_when_killed(all_gone):
    with subprocess.Popen([*MOODWIRE, "broker", "--port", "0"], stdout=subprocess.PIPE, text=True) as command:
        try:
            word, address = command.stdout.readline().split()
            children = psutil.Process(command.pid).children()
            [java] = [child for child in children if child.name() == "java"]
            listening = {each.laddr for each in java.net_connections() if each.status == psutil.CONN_LISTEN}
            folder = Path(java.cwd())
        finally:
            command.kill()
    assert word == "ready"
    assert address in {f"{ip}:{port}" for ip, port in listening}
    assert {ip for ip, _ in listening} == {"127.0.0.1"}
    all_gone(children, folder)


def test_a_port_that_is_taken_gives_one_line(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = cli("broker", "--port", port)
    assert done.returncode == 1
    assert f"127.0.0.1:{port}" in done.stderr.splitlines()[-1]
