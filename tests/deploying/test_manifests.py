"""What can be known of the manifests with no cluster and no Docker engine."""

import json
import subprocess
from pathlib import Path

import kubernetes_validate
import pytest
import yaml

from stream_app.roles import ROLES
from stream_app.settings import load_settings

ROOT = Path(__file__).parents[2]
OPERATORS_KINDS = {"ScaledObject", "TriggerAuthentication", "ServiceMonitor", "PrometheusRule"}


@pytest.fixture
def built(program):
    def build(folder):
        return list(
            yaml.safe_load_all(
                subprocess.check_output([program("kustomize"), "build", ROOT / "k8s" / folder])
            )
        )

    return build


def of_kind(resources, kind):
    return {each["metadata"]["name"]: each for each in resources if each["kind"] == kind}


@pytest.mark.parametrize("folder", ["base", "overlays/small", "overlays/production"])
def test_resources_are_valid_locked_down_and_name_only_real_settings(built, folder):
    resources = built(folder)
    for resource in resources:
        if resource["kind"] not in OPERATORS_KINDS:
            kubernetes_validate.validate(resource, "1.33", strict=True)
    deployments, budgets = of_kind(resources, "Deployment"), of_kind(resources, "PodDisruptionBudget")
    assert deployments
    for name, deployment in deployments.items():
        pod = deployment["spec"]["template"]["spec"]
        [container] = pod["containers"]
        assert pod["securityContext"]["runAsNonRoot"]
        assert container["securityContext"]["readOnlyRootFilesystem"]
        assert budgets[name]["spec"]["selector"] == deployment["spec"]["selector"]
        variables = of_kind(resources, "ConfigMap")[container["envFrom"][0]["configMapRef"]["name"]]["data"]
        assert load_settings({}, variables | {each["name"]: "any" for each in container.get("env", [])}).given


def test_each_role_has_a_deployment_and_only_the_stateless_ones_are_scaled(built):
    resources = built("overlays/production")
    pods = {
        name: each["spec"]["template"]["metadata"]["labels"]
        for name, each in of_kind(resources, "Deployment").items()
    }
    assert {labels["app.kubernetes.io/component"] for labels in pods.values()} == set(ROLES)
    scaled = {}
    for each in of_kind(resources, "ScaledObject").values():
        [trigger] = each["spec"]["triggers"]
        assert trigger["authenticationRef"]["name"] in of_kind(resources, "TriggerAuthentication")
        role = pods[each["spec"]["scaleTargetRef"]["name"]]["app.kubernetes.io/component"]
        scaled[role] = trigger["metadata"]["consumerGroup"]
    assert scaled == {"posts": "moodwire.posts", "qa": "moodwire.qa"}
    [service], [monitor] = (
        of_kind(resources, "Service").values(),
        of_kind(resources, "ServiceMonitor").values(),
    )
    assert monitor["spec"]["selector"]["matchLabels"].items() <= service["metadata"]["labels"].items()
    assert all(service["spec"]["selector"].items() <= labels.items() for labels in pods.values())


def test_the_compose_file_is_valid_on_loopback_and_mounts_files_that_exist(program):
    command = [
        program("docker-compose"),
        "--file",
        ROOT / "docker/compose.yaml",
        "config",
        "--format",
        "json",
    ]
    services = json.loads(subprocess.check_output(command))["services"].values()
    assert {port["host_ip"] for service in services for port in service.get("ports", [])} == {"127.0.0.1"}
    assert all(
        Path(volume["source"]).exists() for service in services for volume in service.get("volumes", [])
    )
    assert all(load_settings({}, service["environment"]).given for service in services if "build" in service)
