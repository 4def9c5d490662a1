"""Tests when `up` and `status` take a cluster for active, and when they ask a person."""

from datetime import UTC, datetime, timedelta

import pytest

from ranchstack.components import NotReady, Waiting
from ranchstack.components.downstream.activity import ActivityCheck
from ranchstack.components.downstream.registration import registration
from ranchstack.probes.health import symptoms
from ranchstack.program.health.symptoms import Subject
from ranchstack.program.stacks import Part
from ranchstack.sandbox.world import BusyRancher, ShortJoinTokens
from tests.support.downstream import eventually

pytestmark = pytest.mark.anyio


async def outcome(check):
    """Return what ends the wait, or else the last reason to go on with it."""
    for _ in range(6):
        try:
            return await check.require_active()
        except NotReady as reason:
            last = reason
        except Waiting as waiting:
            return waiting
    return last


async def test_a_cluster_that_rancher_has_not_looked_at_yet_needs_nodes_though_it_reads_as_active(stand_in):
    stand_in.faults(BusyRancher(600))
    check, api = await stand_in.declare(), stand_in.api
    assert (await api.get(f"/v3/clusters/{check.cluster_id}"))["state"] == "active"
    waiting = await outcome(check)
    assert (type(waiting), waiting.reason) == (Waiting, "nodes")
    assert "none with --etcd or --controlplane or --worker" in waiting.instruction

    outputs = {"rancherUrl": f"https://{api.host}", "rancherToken": api.token, "rancherCaCertificate": api.ca}
    [[found]] = await symptoms(
        "dev", outputs | {"clusterIds": {"apps": check.cluster_id}}, [Subject(Part("downstream", "apps"))]
    )
    assert found.message == "cluster apps is not Ready or Connected yet"


async def test_registered_machines_are_waited_for_and_those_of_another_cluster_do_not_count(stand_in):
    await stand_in.withhold("agents")
    registered = await stand_in.declare()
    await stand_in.withhold("agents", "nodes")
    empty = await stand_in.declare(name="empty")
    reason = await outcome(registered)
    assert (type(reason), str(reason)) == (NotReady, "it is updating: waiting for cluster agent to connect")
    assert type(await outcome(empty)) is Waiting
    await stand_in.withhold()
    assert await outcome(registered) is None


async def test_an_import_needs_a_person_only_until_its_command_was_run(stand_in):
    await stand_in.withhold("nodes")
    cluster = await stand_in.api.send("POST", "/v3/clusters", {"name": "edge"})
    check, seen = ActivityCheck(stand_in.api, "edge", cluster["id"], "import", False), []
    for withheld in (["nodes"], ["agents"], [], ["agents"]):
        await stand_in.withhold(*withheld)
        seen.append(type(await outcome(check)))
    assert seen == [Waiting, NotReady, type(None), NotReady]


@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"kubernetesVersion": "v1.35.1+rke2r1"}, "kubernetesVersion"),
        ({"rke_config": {"machineGlobalConfig": {"kubelet-arg": ["max-pods=150"]}}}, "machineGlobalConfig"),
        ({"rke_config": {"chartValues": {"rke2-coredns": {"nodelocal": {"enabled": True}}}}}, "chartValues"),
    ],
)
async def test_an_update_is_not_done_before_it_begins_or_while_it_runs(stand_in, change, field):
    check = await stand_in.declare()
    await check.require_active()
    stand_in.faults(BusyRancher(600))
    await stand_in.update(**change)
    assert str(await outcome(check)) == f"Rancher has not yet applied its {field}"

    await stand_in.withhold("nodes")
    stand_in.faults()

    async def under_way():
        assert "waiting for plan to be applied" in str(await outcome(check))

    await eventually(under_way)
    await stand_in.withhold()
    await check.require_active()


async def test_an_rke1_upgrade_is_not_done_until_it_is_applied(stand_in):
    def config(version):
        return {"rancherKubernetesEngineConfig": {"kubernetesVersion": version}}

    clusters = stand_in.small.servers.ranchers.at(stand_in.api.host).clusters
    check = ActivityCheck(stand_in.api, "local", "local", "nodes", False)
    clusters.get("local").update(config("v1.32.6-rancher1-1"), appliedSpec=config("v1.31.9-rancher1-1"))
    assert "not yet applied its kubernetesVersion" in str(await outcome(check))
    clusters.get("local").update(appliedSpec=config("v1.32.6-rancher1-1"))
    await check.require_active()


async def test_the_join_command_is_ranchers_current_one_with_its_expiry(stand_in):
    cluster_id = (await stand_in.declare()).cluster_id
    first = await registration(stand_in.api, cluster_id, "nodes")
    assert abs(first.expires - datetime.now(UTC) - timedelta(days=30)) < timedelta(minutes=5)
    stand_in.faults(ShortJoinTokens(0))
    await stand_in.withhold()
    stand_in.faults()
    [token] = await stand_in.api.find("clusterregistrationtokens")
    assert (await registration(stand_in.api, cluster_id, "nodes")).command == token["nodeCommand"] != first.command
    assert (await registration(stand_in.api, cluster_id, "import")).command == token["command"]
