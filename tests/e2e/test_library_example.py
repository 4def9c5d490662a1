"""examples/library is deployed in place, with the commands that docs/library.md gives."""

import json
import subprocess
import sys

import pytest

from ranchstack.sandbox import Sandbox
from tests.support.settings import ROOT

EXAMPLE = ROOT / "examples" / "library"
HOST = "rancher.library.example.com"


def run(*command):
    ranchstack = [sys.executable, "-m", "ranchstack", "-C", str(EXAMPLE), "sandbox", "run", "--"]
    done = subprocess.run(
        [*ranchstack, *command], capture_output=True, text=True, stdin=subprocess.DEVNULL, timeout=900
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def world(sandboxes):
    sandbox = Sandbox(EXAMPLE)
    try:
        run("pulumi", "stack", "init", "dev")
        run("pulumi", "up", "--yes")
        yield sandbox.world
    finally:
        sandbox.down()


@pytest.fixture(scope="module")
def outputs(world):
    return json.loads(run("pulumi", "stack", "output", "--json"))


def test_an_output_names_the_cluster(world, outputs):
    [cluster] = [one for one in world.azure_resources() if one["id"].split("/")[-2] == "managedClusters"]
    assert cluster["name"] == outputs["clusterName"]
    assert len(cluster["name"].removeprefix("library-")) == 6


def test_rancher_runs_on_it(outputs):
    where = ["--context", outputs["clusterName"], "--namespace", "cattle-system"]
    deployment = json.loads(run("kubectl", *where, "get", "deployment", "rancher", "--output", "json"))
    assert deployment["status"]["readyReplicas"] == 1
    assert outputs["rancherUrl"] == f"https://{HOST}"


def test_one_component_creates_two_clusters(world, outputs):
    clusters = world.rancher_objects(HOST, "provisioning.cattle.io.cluster")
    assert {one["metadata"]["name"]: one["status"]["clusterName"] for one in clusters} == outputs["clusterIds"]
    assert len(set(outputs["clusterIds"].values())) == 2
    assert outputs["joinCommands"] == {"blue": "[secret]", "green": "[secret]"}


def test_the_components_use_the_programs_own_providers(world):
    used = {}
    for resource in json.loads(run("pulumi", "stack", "export"))["deployment"]["resources"]:
        if provider := resource.get("provider"):
            used.setdefault(resource["type"].partition(":")[0], set()).add(provider.split("::")[-2])
    assert used["azure"] == {"own-azure"}
    assert used["kubernetes"] == {"own-kubernetes"}
    # The first login has no token yet, so it needs a provider to itself.
    assert used["rancher2"] == {"own-rancher2", "rancher.first-login"}


def test_a_second_preview_shows_no_change(world):
    assert json.loads(run("pulumi", "preview", "--json"))["changeSummary"].keys() == {"same"}
