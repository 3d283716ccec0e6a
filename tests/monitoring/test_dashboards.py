"""A real Prometheus scrapes `moodwire demo`, and is asked what Grafana would ask it."""

import http.client
import json
import math
import re
import subprocess
import time
from contextlib import closing, suppress
from pathlib import Path
from urllib.parse import urlencode

import pytest

from stream_app.local.broker import HOST, free_ports
from stream_app.local.tether import tethered
from stream_app.local.worker import MOODWIRE, without_settings

MONITORING = Path(__file__).parents[2] / "monitoring"
BOARDS = [json.loads(path.read_text()) for path in sorted(MONITORING.glob("dashboards/*.json"))]
VARIABLES = {"$__rate_interval": "20s", "$__range": "1h", "$namespace": ".*", "$subject": ".*"}


def get(address, path):
    with closing(http.client.HTTPConnection(address, timeout=30)) as connection:
        connection.request("GET", path)
        return connection.getresponse().read()


@pytest.fixture(scope="module")
def scraped(program, tmp_path_factory):
    """The addresses of the demo's worker and of Prometheus."""
    prometheus, folder = program("prometheus"), tmp_path_factory.mktemp("prometheus")
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with tethered([*MOODWIRE, "demo", "--seconds", "600"], env=without_settings(), **pipes) as demo:
        worker = next(
            found[1].decode() for line in demo.stderr if (found := re.search(rb"//(.*)/metrics", line))
        )
        config = {
            "global": {"scrape_interval": "1s"},
            "scrape_configs": [{"job_name": "moodwire", "static_configs": [{"targets": [worker]}]}],
        }
        (folder / "prometheus.yml").write_text(json.dumps(config))
        address = f"{HOST}:{free_ports(0)[0]}"
        options = (
            "--config.file=prometheus.yml",
            "--storage.tsdb.path=data",
            f"--web.listen-address={address}",
        )
        with tethered([prometheus, *options], cwd=folder, stderr=subprocess.DEVNULL):
            yield worker, address
        demo.terminate()
        demo.wait(60)


def has_data(prometheus, query):
    for variable, value in VARIABLES.items():
        query = query.replace(variable, value)
    with suppress(OSError, ValueError):  # It is still starting.
        answer = json.loads(get(prometheus, "/api/v1/query?" + urlencode({"query": query})))
        assert answer["status"] == "success", (query, answer)
        return any(math.isfinite(float(each["value"][1])) for each in answer["data"]["result"])
    return False


def wait_for_data(prometheus, queries):
    deadline = time.monotonic() + 240
    while queries := [query for query in queries if not has_data(prometheus, query)]:
        assert time.monotonic() < deadline, queries
        time.sleep(1)


def test_every_panel_and_menu_has_data(scraped):
    panels = [panel for board in BOARDS for panel in board["panels"] if panel["type"] != "row"]
    assert len(panels) > 30
    assert all(panel["targets"] for panel in panels)
    menus = [
        each["query"] for board in BOARDS for each in board["templating"]["list"] if each["type"] == "query"
    ]
    selectors = [menu.removeprefix("label_values(").rpartition(",")[0] for menu in menus]
    wait_for_data(
        scraped[1], [*selectors, *(target["expr"] for panel in panels for target in panel["targets"])]
    )


def test_the_worker_has_every_metric_that_an_alert_reads(scraped):
    """The demo has no source that joins."""
    names = re.findall(r"(?<![:\w])moodwire_\w+", (MONITORING / "rules.yaml").read_text())
    wait_for_data(scraped[1], {name for name in names if "join" not in name})


def test_promtool_passes_the_metrics(scraped, program):
    subprocess.run([program("promtool"), "check", "metrics"], input=get(scraped[0], "/metrics"), check=True)
