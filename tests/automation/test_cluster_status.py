"""The rows that `status` has for the downstream clusters, and the result of a stack that ran in parts."""

import pytest

from ranchstack import probes
from ranchstack.automation import EngineError, Project, status
from ranchstack.automation.last_results import LastResults
from ranchstack.cli import overview
from ranchstack.probes.cluster_versions import Running
from ranchstack.program.health.symptoms import Symptom, Verdict
from ranchstack.program.stacks import Part, StackId
from tests.support.fake_engine import FakeEngine
from tests.support.settings import example, sample, write_project

OLD, NEW = "v1.34.8+rke2r1", "v1.34.9+rke2r1"
DOWNSTREAM, FLUX = StackId("dev", "downstream"), StackId("dev", "gitops", "apps")
SUCCEEDED = {"kind": "update", "result": "succeeded", "startTime": "2026-03-02T10:00:00.000Z"}
FAILED = SUCCEEDED | {"result": "failed"}
DURING, BEFORE = ({"endedEarlyAt": f"2026-03-02T{time}+00:00"} for time in ("10:00:07.120", "09:59:00.000"))


def unfinished(**results):
    return {
        "unfinishedParts": {f"downstream.{name}": {"result": one, "inTurn": False} for name, one in results.items()}
    }


@pytest.mark.parametrize(
    ("run", "outputs", "stack", "apps", "east"),
    [
        (SUCCEEDED, {}, "succeeded", "succeeded", "succeeded"),
        (FAILED, unfinished(east="pending") | DURING, "succeeded", "succeeded", "pending"),
        (FAILED, unfinished(east="pending") | BEFORE, "failed", "unknown", "unknown"),
        (FAILED, unfinished(east="failed", apps="pending"), "failed", "pending", "failed"),
        (FAILED, unfinished(east="waiting") | DURING, "waiting", "succeeded", "waiting"),
        (SUCCEEDED, unfinished(east="failed"), "failed", "succeeded", "failed"),
        (FAILED, {}, "failed", "unknown", "unknown"),
        (SUCCEEDED | {"kind": "destroy"}, {}, "failed", "unknown", "unknown"),
    ],
)
def test_each_cluster_has_its_own_result(run, outputs, stack, apps, east):
    results = LastResults(outputs, run)
    own = [results.of(Part("downstream", name), exists=True) for name in ("apps", "east")]
    assert [results.of_stack, *own] == [stack, apps, east]


class Stacks:
    """A backend in the middle of a rollout. The Flux upgrade of `apps` has failed, and `gone` is to be deleted."""

    def __init__(self):
        names = ("apps", "canary", "edge", "gone")
        self.outputs = {
            StackId("dev", "rancher"): {"rancherUrl": "https://x", "rancherToken": "a:b", "rancherCaCertificate": ""},
            DOWNSTREAM: {
                "clusterIds": {name: f"c-{name}" for name in names},
                "downstreamVersions": {"apps": NEW, "canary": NEW},
                **unfinished(canary="failed", apps="pending"),
            },
            FLUX: {"fluxVersions": {"apps": "2.18.3"}, "provenVersions": {"flux": ["2.17.2"]}},
        }
        self.runs = {DOWNSTREAM: FAILED, FLUX: FAILED}

    def deployed(self):
        return list(self.outputs)

    def deployments(self, stacks):
        root = {"type": "pulumi:pulumi:Stack", "urn": "urn:pulumi:dev::p::pulumi:pulumi:Stack::s"}
        return {stack: {"resources": [root | {"outputs": self.outputs[stack]}]} for stack in stacks}

    def for_each(self, stacks, read):
        return {stack: read(stack) for stack in stacks}

    def last_run(self, stack):
        return self.runs.get(stack, SUCCEEDED)


def layers(folder, stacks, running):
    def symptoms(subjects, **_):
        stuck = [Symptom(Verdict.FAILING, "cluster canary is unavailable")]
        return [stuck if one.part == Part("downstream", "canary") else [] for one in subjects]

    clusters = {"canary": {"wave": 1}, "apps": {"wave": 2, "displayName": "[b]Shop"}, "edge": {"kind": "imported"}}
    config = example(
        "imported",
        layout="split",
        versions={**sample()["versions"], "downstream": NEW, "flux": "2.18.3"},
        downstream=clusters | {"new": {}},
        gitops=sample()["gitops"],
    )
    environment = Project(write_project(folder, dev=config)).load("dev")
    answers = {
        probes.health.symptoms: symptoms,
        probes.cluster_versions.running: running,
        probes.lifetimes.lifetimes: [],
    }
    return status.layer_statuses(stacks, FakeEngine(answers), environment)


def rows(found):
    return {one["name"]: one for layer in found for one in layer.to_json()["clusters"]}


RUNNING = {
    "c-apps": Running(OLD, {OLD: 3}),
    "c-canary": Running(NEW, {NEW: 1, OLD: 2}),
    "c-edge": Running("v1.33.2", {"v1.33.2": 1}),
}


def test_a_row_has_what_rancher_reports_and_not_what_was_recorded(tmp_path):
    found = rows(layers(tmp_path, Stacks(), RUNNING))
    assert [(name, one["wave"], one["lastResult"], one["healthy"]) for name, one in found.items()] == [
        ("canary", 1, "failed", False),
        ("apps", 2, "pending", True),
        ("edge", None, "succeeded", True),
        ("gone", None, "succeeded", None),
        ("new", None, "not deployed", None),
    ]
    assert found["apps"]["kubernetes"] == {"running": OLD, "nodes": {OLD: 3}, "wanted": NEW}
    assert found["edge"]["kubernetes"]["wanted"] is None


def test_no_version_is_shown_as_running_while_rancher_does_not_answer(tmp_path):
    def silent(api):
        raise EngineError("no answer")

    assert rows(layers(tmp_path, Stacks(), silent))["apps"]["kubernetes"]["running"] is None


def test_a_flux_version_is_applied_only_once_it_has_succeeded(tmp_path):
    stacks = Stacks()
    assert rows(layers(tmp_path, stacks, {}))["apps"]["flux"] == {"applied": None, "wanted": "2.18.3"}
    stacks.outputs[FLUX]["provenVersions"]["flux"].append("2.18.3")
    assert rows(layers(tmp_path, stacks, {}))["apps"]["flux"]["applied"] == "2.18.3"


def test_the_table_shows_an_upgrade_that_has_reached_only_some_nodes(tmp_path):
    with overview.out.capture() as printed:
        overview._print_table(layers(tmp_path, Stacks(), RUNNING))
    text = " ".join(printed.get().split())
    assert f"canary 1 failed unhealthy {NEW} 2 of 3 nodes on {OLD} wanted {NEW}" in text
    assert "[b]Shop" in text and "edge succeeded healthy v1.33.2 dev gone" in text
