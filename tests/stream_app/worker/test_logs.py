import json
import subprocess
import sys

import pytest

from stream_app.local.worker import without_settings

FAILING = """
import os
from stream_app.cli.worker import serve
from stream_app.settings import load_settings
serve([lambda settings: {}["mari" + "gold"]], load_settings({}, os.environ))
"""


@pytest.mark.parametrize("level", ["info", "debug"])
def test_an_unforeseen_error_is_one_json_line_that_quotes_nothing_unless_debugging(kafka, level):
    environment = (
        without_settings() | kafka.environment | {"MOODWIRE_LOG_FORMAT": "json", "MOODWIRE_LOG_LEVEL": level}
    )
    ended = subprocess.run([sys.executable, "-c", FAILING], env=environment, capture_output=True, text=True)
    line = json.loads(ended.stderr)
    assert (ended.returncode, line["level"]) == (1, "error")
    assert "KeyError" in line["exception"]
    assert ("marigold" in ended.stderr) == (level == "debug")
