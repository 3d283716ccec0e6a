"""The files that follow from this folder's sources, and what each should hold."""

import json
import textwrap
from pathlib import Path

from grafana_foundation_sdk.cog.encoder import JSONEncoder

from monitoring import analyst, operator

_HERE = Path(__file__).parent

_RULES_HEADING = """\
# Generated from monitoring/rules.yaml by `make monitoring`.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: moodwire
spec:
"""


def generated_files() -> dict[Path, str]:
    files = {
        _HERE / f"dashboards/{board.uid}.json": json.dumps(board, cls=JSONEncoder, indent=1) + "\n"
        for board in (analyst.dashboard().build(), operator.dashboard().build())
    }
    rules = textwrap.indent((_HERE / "rules.yaml").read_text(), "  ")
    return files | {_HERE.parent / "k8s/components/monitoring/rules.yaml": _RULES_HEADING + rules}
