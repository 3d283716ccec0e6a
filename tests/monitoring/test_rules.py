import re
import subprocess
from pathlib import Path

import yaml

from monitoring.generated import generated_files

ROOT = Path(__file__).parents[2]
RULES, TESTS = ROOT / "monitoring/rules.yaml", ROOT / "monitoring/rules.test.yaml"


def test_promtool_passes_the_rules_their_tests_and_the_compose_files_prometheus(program):
    for arguments in (
        ("check", "rules", RULES),
        ("test", "rules", TESTS),
        ("check", "config", ROOT / "docker/prometheus.yaml"),
    ):
        subprocess.run([program("promtool"), *arguments], check=True)


def test_each_alert_has_a_test_in_which_it_fires_and_an_entry_in_the_runbook():
    rules = [rule for group in yaml.safe_load(RULES.read_text())["groups"] for rule in group["rules"]]
    links = {rule["alert"]: rule["annotations"]["runbook"] for rule in rules if "alert" in rule}
    cases = [case for test in yaml.safe_load(TESTS.read_text())["tests"] for case in test["alert_rule_test"]]
    assert {case["alertname"] for case in cases if case.get("exp_alerts")} == set(links)
    headings = re.findall(r"^## (Moodwire\w+)", (ROOT / "docs/runbook.md").read_text(), re.MULTILINE)
    assert links == {heading: f"docs/runbook.md#{heading.lower()}" for heading in headings}


def test_the_generated_files_are_current():
    assert [path.name for path, text in generated_files().items() if path.read_text() != text] == []
