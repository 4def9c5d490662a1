"""The version guards, given what RKE2's Nodes report."""

import asyncio

import pytest

from ranchstack.automation import Project
from ranchstack.automation.promotion.step import safe_step
from ranchstack.components.cluster.rke2.node_check import NodeCheck
from ranchstack.components.errors import NotReady
from ranchstack.program import preflight
from ranchstack.program.references import StackOutputs
from ranchstack.program.stacks import StackId
from ranchstack.program.versions.guards import steps
from ranchstack.program.versions.proven import used_versions
from ranchstack.program.wiring import Wiring
from ranchstack.sandbox.world.certificates import Authority
from ranchstack.sandbox.world.kubernetes.kubeconfig import Access, kubeconfig
from tests.support.settings import example, write_project

DEV = StackId("dev")
V33, V34, V35 = "v1.33.13+rke2r2", "v1.34.9+rke2r1", "v1.35.6+rke2r1"
KUBECONFIG = kubeconfig({"local": Access(server="https://127.0.0.1:1", ca=Authority("ca").pem, token="token")})


def environment(folder, **versions):
    config = example("rke2", disposable=True, versions={"downstream": V34} | versions, downstream={"apps": {}})
    return Project(write_project(folder, dev=config)).load("dev")


@pytest.fixture
def refusals(tmp_path, monkeypatch):
    def of(wanted, *, recorded, nodes, consent="", **outputs):
        async def servers(_):
            if not nodes:
                raise NotReady("no answer")
            return [{"status": {"nodeInfo": {"kubeletVersion": version}}} for version in nodes]

        monkeypatch.setattr(NodeCheck, "_servers", servers)
        monkeypatch.setenv("RANCHSTACK_ALLOW", consent)
        outputs |= {"kubernetesVersion": recorded, "serverCount": 3, "kubeconfig": KUBECONFIG}
        previous = StackOutputs(StackId("dev", "cluster"), outputs)
        found = asyncio.run(
            preflight.problems(Wiring(environment(tmp_path, kubernetes=wanted), previous.stack, previous, {}), [])
        )
        return " ".join(problem.message for problem in found)

    return of


@pytest.mark.parametrize("nodes", [[V35] * 3, [V34, V35, V34]])
def test_a_minor_that_a_node_runs_is_kept_whatever_the_outputs_say(refusals, nodes):
    found = refusals(V34, recorded=V34, nodes=nodes, consent="rollback:kubernetes")
    assert "a server runs 1.35, and RKE2 cannot go back a minor in place" in found


def test_with_no_answer_the_last_plan_counts(refusals):
    assert "one may run 1.35" in refusals(V34, recorded=V34, nodes=[], plannedKubernetesVersion=V35)
    assert refusals(V34, recorded=V34, nodes=[]) == ""


def test_an_upgrade_that_reached_no_node_is_taken_back_freely(refusals):
    assert refusals(V34, recorded=V34, nodes=[V34] * 3, plannedKubernetesVersion=V35) == ""


def test_restored_servers_stay_on_the_earlier_minor_with_consent(refusals):
    assert "--allow rollback:kubernetes" in refusals(V34, recorded=V35, nodes=[V34] * 3)
    assert refusals(V34, recorded=V35, nodes=[V34] * 3, consent="rollback:kubernetes") == ""


def test_no_server_of_an_unfinished_upgrade_skips_a_minor(refusals):
    assert f"{V33} -> 1.34.x -> 1.35.6" in refusals(V35, recorded=V33, nodes=[V34, V33, V33])


@pytest.mark.parametrize("key", ["kubernetes", "downstream.apps"])
@pytest.mark.parametrize(
    ("recorded", "reported", "refused"),
    [
        ("v1.33.6+rke2r1", [], True),
        ("1.33.7+rke2r1", [], True),
        ("v1.33.7+rke2r2", [], False),
        ("v1.33.10+rke2r1", [], False),
        (V33, ["v1.33.5+rke2r1"], True),
        (V34, ["v1.33.5+rke2r1"], True),
        (V34, ["v1.33.5+rke2r1", V34], False),
    ],
)
def test_etcd_3_6_is_reached_only_from_3_5_26(tmp_path, key, recorded, reported, refused):
    found = steps(environment(tmp_path).settings, DEV, {key: recorded}, (), {key: reported})
    assert ["First run `up` with v1.33.7+rke2r2" in problem.message for problem in found] == ([True] if refused else [])


@pytest.mark.parametrize("name", ["kubernetes", "downstream"])
@pytest.mark.parametrize(
    ("now", "source", "promoted"),
    [
        ("v1.33.5+rke2r1", ["v1.33.6+rke2r1", V34], V33),
        ("v1.33.5+rke2r1", ["v1.33.8+rke2r1", V34, V35], "v1.33.8+rke2r1"),
        ("v1.33.8+rke2r1", [V34], V34),
    ],
)
def test_promotion_goes_through_a_safe_patch(tmp_path, name, now, source, promoted):
    settings = environment(tmp_path, **{name: now}).settings
    running = used_versions(settings, DEV)
    history = {key: [version] for key, version in running.items()} | {name: source}
    assert safe_step("dev", settings, running, history).versions[name].removeprefix("v") == promoted[1:]
