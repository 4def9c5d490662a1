"""A protected, split environment runs four clusters from one template, in three waves."""

import subprocess
import sys
import time

import psutil
import pytest

from ranchstack.sandbox.world import FailingRequests, IncompleteRepository
from tests.support.fleet import CONTRACTOR, HOST, NEW, NEWER, OLD, PLATFORM, Fleet, last_layer, steps, turns
from tests.support.rancher_requests import client
from tests.support.settings import sample

WAVES = {"canary": 1, "east": 2, "west": 2, "north": 3}
CANARY = "/v1/provisioning.cattle.io.clusters/fleet-default/canary"
pytestmark = pytest.mark.step


@pytest.fixture(scope="module")
def fleet(open_lab):
    clusters = {name: {"wave": wave} for name, wave in WAVES.items()}
    clusters["canary"]["readyTimeoutSeconds"] = 10
    fleet = Fleet(open_lab, clusters, layout="split", rollout={"maxParallel": 2})
    fleet.report("up")
    return fleet


def test_an_edit_of_the_template_reaches_every_cluster(fleet):
    fleet.edit_template(bindings={"contractor": CONTRACTOR})
    report = fleet.report("up")
    assert steps(report) == {f"create downstream.{name}.binding.contractor" for name in WAVES}
    assert fleet.clusters_with(CONTRACTOR) == WAVES.keys()
    assert turns(report) == []


def test_a_rollout_stops_at_a_broken_canary(fleet):
    fleet.events()
    fleet.lab.world.withhold("nodes:canary")
    fleet.lab.change(versions={"downstream": NEW})
    report = fleet.report("up", status=1)

    assert turns(report) == [
        (1, ["canary"], "failed"),
        (2, ["east", "west"], "not started"),
        (3, ["north"], "not started"),
    ]
    assert "The rollout stopped at canary" in last_layer(report)["error"]
    assert fleet.events() == ["snapshot canary", "written canary"]
    assert fleet.versions() == dict.fromkeys(WAVES, OLD) | {"canary": NEW}


def test_the_next_up_resumes_wave_by_wave_with_a_snapshot_just_before_each_turn(fleet):
    fleet.lab.world.withhold()
    report = fleet.report("up")

    assert turns(report) == [
        (1, ["canary"], "succeeded"),
        (2, ["east", "west"], "succeeded"),
        (3, ["north"], "succeeded"),
    ]
    first, *second, snapshot, written, applied = fleet.events()
    assert first == "applied canary"
    assert sorted(second[:2]) == ["snapshot east", "snapshot west"]
    assert sorted(second[2:]) == ["applied east", "applied west", "written east", "written west"]
    assert (snapshot, written, applied) == ("snapshot north", "written north", "applied north")
    assert [backup["source"] for backup in report["backups"]] == ["east", "west", "north"]
    assert fleet.lab.outputs()["provenVersions"]["downstream"] == [OLD, NEW]


def test_a_binding_is_revoked_while_another_cluster_waits_for_nodes(fleet):
    fleet.lab.world.withhold("nodes:edge")
    without = {"bindings": {"contractor": "$unset"}}
    fleet.lab.change(downstream={"edge": {"template": "standard"}, "east": without})
    report = fleet.report("up", status=3)

    assert last_layer(report)["unfinished"] == {"downstream.edge": "waiting"}
    assert [one["name"] for one in last_layer(report)["unapplied"] if "edge" not in one["name"]] == []
    assert fleet.clusters_with(CONTRACTOR) == {"canary", "west", "north"}
    assert fleet.clusters_with(PLATFORM) == WAVES.keys()


@pytest.mark.long
def test_a_cluster_is_deleted_while_another_waits(fleet):
    fleet.lab.change(downstream={"north": None})
    report = fleet.report("up", "--allow", "downstream.north.cluster", status=3)

    assert "delete downstream.north.cluster" in steps(report)
    assert fleet.versions().keys() == {"canary", "east", "west", "edge"}
    outputs = fleet.lab.outputs()
    assert outputs["kubeconfigs"].keys() == {"canary", "east", "west"}
    assert "north" in outputs["serverTokens"]
    assert [pause["reason"] for pause in outputs["waitingFor"]] == ["nodes"]


@pytest.mark.long
def test_layer_runs_one_cluster_and_leaves_the_others_pending(fleet):
    fleet.edit_template(description="From the template")
    assert steps(fleet.report("up", "--layer", "downstream.west")) == {"update downstream.west.cluster"}
    assert [pause["reason"] for pause in fleet.lab.outputs()["waitingFor"]] == ["nodes"]
    assert {"update downstream.east.cluster", "update downstream.west.cluster"} & steps(fleet.report("preview")) == {
        "update downstream.east.cluster"
    }
    [problem] = fleet.report("up", "--layer", "downstream.wset", status=2)["problems"]
    assert "downstream.west" in problem["message"]
    assert (
        "Only `preview` and `up`"
        in fleet.lab.cli("destroy", "prod", "--sandbox", "-y", "--layer=downstream.west", status=2).stderr
    )


@pytest.mark.long
def test_a_request_that_rancher_refuses_for_one_cluster_holds_up_no_other(fleet):
    fleet.lab.world.withhold()
    fleet.lab.world.faults(FailingRequests(HOST, status=422, method="PUT", path=CANARY, times=None))
    fleet.lab.change(downstream={"west": {"bindings": {"contractor": CONTRACTOR | {"role": "cluster-owner"}}}})
    report = fleet.report("up", status=1)

    assert last_layer(report)["unfinished"] == {"downstream.canary": "failed"}
    assert {"update downstream.east.cluster", "replace downstream.west.binding.contractor"} <= steps(report)
    assert "edge" in fleet.clusters_with(PLATFORM)
    fleet.lab.world.faults()
    assert steps(fleet.report("up")) == {"update downstream.canary.cluster"}


@pytest.mark.long
def test_an_up_with_nothing_to_do_runs_nothing_and_status_shows_each_cluster(fleet):
    fleet.report("up")
    assert [layer["attempts"] for layer in fleet.report("up")["layers"]] == [0, 0, 0]
    [*_, downstream] = fleet.report("status")["environments"][0]["layers"]
    assert {one["name"]: one["kubernetes"]["running"] for one in downstream["clusters"]} == fleet.versions()
    assert (downstream["lastResult"], downstream["settingsChanged"], downstream["upstreamChanged"]) == (
        "succeeded",
        False,
        False,
    )
    fleet.lab.assert_up_to_date()


@pytest.mark.long
def test_up_stops_after_a_wave_and_does_not_go_on_past_a_canary_that_broke_since(fleet):
    fleet.lab.change(versions={"downstream": NEWER})
    assert (
        "wave 1: canary\n  wave 2: east, west\n  wave 3: edge" in fleet.lab.cli("preview", "prod", "--sandbox").stdout
    )
    assert [result for *_, result in turns(fleet.report("up", "--wave", "1"))] == [
        "succeeded",
        "not started",
        "not started",
    ]
    assert NEWER not in fleet.lab.outputs()["provenVersions"]["downstream"]

    fleet.events()
    fleet.lab.world.withhold("agents:canary")
    error = last_layer(fleet.report("up", status=1))["error"]
    assert "Wave 2 did not start" in error and "downstream.canary" in error
    assert fleet.events() == []

    fleet.lab.world.withhold("nodes:canary")
    with client(fleet.lab, fleet.lab.outputs()) as rancher:
        canary = rancher.get(CANARY).json()
        canary["spec"]["rkeConfig"]["etcd"]["snapshotRetention"] += 1
        rancher.put(CANARY, json=canary).raise_for_status()
        while rancher.get(f"/v3/clusters/{canary['status']['clusterName']}").json()["state"] != "updating":
            time.sleep(0.2)
    assert "cluster canary is updating" in last_layer(fleet.report("up", status=1))["error"]
    assert fleet.events() == ["written canary"]

    fleet.lab.world.withhold()
    fleet.report("up")
    assert set(fleet.versions().values()) == {NEWER}


@pytest.mark.long
def test_a_rollout_that_is_killed_half_way_is_recovered_and_resumed_with_nothing_replaced(fleet):
    lab, flag = fleet.lab, {"kubelet": {"max-pods": 150}}
    fleet.events()
    before, seen = lab.outputs(), []
    fleet.edit_template(extraArgs=flag)
    lab.world.withhold("nodes:east")
    command = [sys.executable, "-m", "ranchstack", "-C", lab.folder, "up", "prod", "--sandbox", "--yes"]
    run = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while "written east" not in seen:
        assert run.poll() is None
        time.sleep(0.2)
        seen += fleet.events()
    for process in [run, *run.children(recursive=True)]:
        process.kill()
    run.wait()
    assert "written edge" not in seen + fleet.events()

    lab.world.withhold()
    lab.cli("recover", "prod", "--sandbox", "--yes")
    report = fleet.report("up")
    assert [clusters for _, clusters, _ in turns(report)] == [["east", "west"], ["edge"]]
    assert {step.split()[0] for step in steps(report)} == {"update"}
    after = lab.outputs()
    assert [after[name] for name in ("clusterIds", "kubeconfigs", "serverTokens")] == [
        before[name] for name in ("clusterIds", "kubeconfigs", "serverTokens")
    ]
    lab.assert_up_to_date()


@pytest.mark.long
def test_flux_follows_the_waves_across_its_stacks(fleet):
    flux = sample()["gitops"]["apps"]
    fleet.lab.change(versions={"flux": "2.18.3"}, gitops={"east": flux, "canary": flux})
    assert turns(fleet.report("up")) == []

    fleet.lab.world.faults(IncompleteRepository("path"))
    fleet.lab.change(versions={"flux": "2.18.4"})
    assert turns(fleet.report("up", status=3)) == [(1, ["canary"], "waiting"), (2, ["east"], "not started")]
    assert fleet.lab.outputs()["fluxVersions"]["east"] == "2.18.3"

    fleet.lab.world.faults()
    assert turns(fleet.report("up")) == [(1, ["canary"], "succeeded"), (2, ["east"], "succeeded")]
    assert fleet.lab.outputs()["fluxVersions"] == {"canary": "2.18.4", "east": "2.18.4"}
