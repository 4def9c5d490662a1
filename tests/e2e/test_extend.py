"""Deploys a copy of examples/extend, and changes what its code reads."""

import json
import shutil
from contextlib import contextmanager

import pytest

from tests.support.settings import ROOT, sample

EXAMPLE = ROOT / "examples" / "extend"


@pytest.fixture(scope="module", params=["single", pytest.param("split", marks=pytest.mark.long)])
def undeployed(open_lab, request):
    lab = open_lab("dev", sample("dev", EXAMPLE, layout=request.param))
    for name in ("__main__.py", "teams.toml"):
        shutil.copy(EXAMPLE / name, lab.folder)
    return lab


@pytest.fixture(scope="module")
def lab(undeployed):
    undeployed.run("up")
    return undeployed


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@contextmanager
def broken(lab):
    """Put an error into the function that extends downstream, and yield its place."""
    program = lab.folder / "__main__.py"
    edit(program, "    links = {}\n", "    links = {}[0]\n")
    yield f"__main__.py:{program.read_text().splitlines().index('    links = {}[0]') + 1}"
    edit(program, "    links = {}[0]\n", "    links = {}\n")


def steps(layers):
    return {step["name"]: step["operation"] for layer in layers.values() for step in layer["steps"]}


def limit_ranges(lab):
    [cluster] = [name for name in lab.world.clusters() if "edge" in name]
    return lab.get(cluster, "default", "limitranges", "--all-namespaces")["items"]


def default_requests(lab):
    return {
        one["metadata"]["namespace"]: one["spec"]["limits"][0]["defaultRequest"]["cpu"] for one in limit_ranges(lab)
    }


def downstream_stack(lab):
    return "dev.downstream" if lab.config["layout"] == "split" else "dev"


def test_an_error_in_a_later_layers_function_stops_up_before_any_change(undeployed):
    with broken(undeployed) as place:
        stopped = undeployed.cli("up", "dev", "--sandbox", "--yes", status=None)
    assert stopped.returncode and place in stopped.stdout + stopped.stderr
    assert {one["name"]: one["value"] for one in undeployed.rancher("setting")}["ui-pl"] == "rancher"


def test_the_resources_are_on_the_servers_and_the_export_is_by_cluster(lab):
    assert default_requests(lab) == {"payments": "100m", "search": "250m"}
    assert {one["name"]: one["value"] for one in lab.rancher("setting")}["ui-pl"] == "Rancher dev"
    outputs = lab.outputs()
    cluster = f"https://rancher.corp.example.com/dashboard/c/{outputs['clusterIds']['edge']}"
    assert outputs["teamLinks"]["edge"]["search"] == f"{cluster}/explorer/namespace/search"


def test_every_stack_is_skipped_while_nothing_changes(lab):
    assert {(layer["result"], layer["attempts"]) for layer in lab.run("up").values()} == {("unchanged", 0)}


def test_a_change_to_a_file_that_the_code_reads_is_applied(lab):
    edit(lab.folder / "teams.toml", '"100m"', '"200m"')
    edit(lab.folder / "teams.toml", '[search]\ncpu = "250m"\nmemory = "512Mi"\n', "")
    assert steps(lab.run("up")) == {
        "edge-payments-defaults": "update",
        "edge-search-defaults": "delete",
        "edge-search": "forget",
    }
    assert default_requests(lab) == {"payments": "200m"}


def test_a_renewed_kubeconfig_replaces_nothing(lab):
    before, kubeconfigs = limit_ranges(lab), lab.outputs()["kubeconfigs"]
    up = ("pulumi", "up", "--yes", "--skip-preview", "--stack", downstream_stack(lab))
    lab.cli("sandbox", "run", "--", "env", "RANCHSTACK_RENEW=downstream.edge.kubeconfig", *up)
    assert lab.outputs()["kubeconfigs"] != kubeconfigs and limit_ranges(lab) == before


def test_a_function_that_raises_names_its_line_and_deletes_nothing(lab):
    stack = downstream_stack(lab)
    with broken(lab) as place:
        failed = lab.pulumi("up", "--yes", "--skip-preview", "--stack", stack, status=None)
    assert failed.returncode and f"extends downstream.edge failed at {place}: KeyError" in failed.stdout
    assert default_requests(lab) == {"payments": "200m"}
    assert "teamLinks" in json.loads(lab.pulumi("stack", "output", "--json", "--stack", stack).stdout)


def test_removing_the_function_removes_its_resources_and_its_output(lab):
    edit(lab.folder / "__main__.py", ', "downstream": add_teams', "")
    assert steps(lab.run("up"))["edge-payments-defaults"] == "delete"
    assert default_requests(lab) == {}
    assert "teamLinks" not in lab.outputs()


def test_destroy_removes_the_rest(lab):
    assert steps(lab.run("destroy"))["ui-label"] == "delete"
    assert {one["name"]: one["value"] for one in lab.rancher("setting")}["ui-pl"] == "rancher"  # its default
