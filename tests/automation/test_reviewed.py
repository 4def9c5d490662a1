"""Which steps a saved plan covers, and what happens to the others."""

import json
from dataclasses import replace
from datetime import UTC, datetime

import pytest
from pulumi.automation import DiagnosticEvent, EngineEvent

from ranchstack.automation import LayerReport, Observer, Project, Refused, Result, plans
from ranchstack.automation.placeholders import LATER
from ranchstack.automation.pulumi_cli.events import EventLog
from ranchstack.automation.report import Diff, Step
from ranchstack.automation.resource_types import CLUSTER_BINDING, CLUSTER_V2, KUBERNETES_PROVIDER
from ranchstack.automation.reviewed import unreviewed
from ranchstack.program.digests import settings_digest
from ranchstack.program.stacks import StackId
from tests.support.settings import sample, write_project

STACK = StackId("dev")
VERSION = ("version", "1", "2")


def step(operation, *diffs, name="downstream.east.cluster", type_=CLUSTER_V2, offline=False):
    urn = f"urn:pulumi:dev::project::ranchstack:index:Rke2Cluster${type_}::{name}"
    return Step(operation, type_, name, urn, tuple(Diff(*diff) for diff in diffs), offline=offline)


def binding(operation, name, **more):
    return step(operation, name=f"downstream.{name}", type_=CLUSTER_BINDING, **more)


def provider(operation, *diffs):
    return step(operation, *diffs, name="gitops.east.kubernetes", type_=KUBERNETES_PROVIDER)


COVERED = {
    "fewer fields": (step("update", VERSION, ("size", 1, 3)), step("update", VERSION)),
    "a value that was unknown": (step("update", ("id", "a", LATER)), step("update", ("id", "a", "b"))),
    "inside an unknown value": (step("update", ("spec", "a: 1", LATER)), step("update", ("spec.a", 1, 2))),
    "an unknown part": (step("update", ("s", None, [{"id": LATER}])), step("update", ("s", None, [{"id": "b"}]))),
    "a replacement that is an update": (step("replace", VERSION), step("update", VERSION)),
    "the old half of a replacement": (step("replace", VERSION), step("delete")),
    "a creation that is retried": (step("create"), step("update")),
    "an offline deletion": (step("delete", offline=True), step("delete")),
    "a name that only up knows": (binding("create", "east.binding.a", offline=True), binding("create", "east.b")),
    "what a pause now hides": (step("create"), binding("create", "east.binding.a", offline=True)),
    "a renewed credential": (step("create"), provider("update", ("kubeconfig", "[secret]", "[secret]"))),
}
BEYOND = {
    "another field": (step("update", VERSION), step("update", VERSION, ("size", 1, 3))),
    "another new value": (step("update", VERSION), step("update", ("version", "1", "3"))),
    "a later plan's value undone": (step("update", VERSION), step("update", ("version", "3", "2"))),
    "beside an unknown value": (step("update", ("spec", 1, LATER)), step("update", ("specific", 1, 2))),
    "beside an unknown part": (step("update", ("s", None, {"a": LATER})), step("update", ("s", None, {"b": 1}))),
    "an update that is a replacement": (step("update", VERSION), step("replace", VERSION)),
    "a change to what was to be created": (step("create", offline=True), step("update", VERSION)),
    "a replacement of what was to be created": (step("create", offline=True), step("replace")),
    "a deletion of what was to be kept": (step("forget"), step("delete")),
    "lost protection": (step("update", VERSION), step("unprotect", ("protect", True, False))),
    "another deletion": (binding("delete", "east.a", offline=True), binding("delete", "east.b", offline=True)),
    "another name than the engine's": (binding("create", "east.a"), binding("create", "east.b")),
    "another cluster": (binding("create", "east.a", offline=True), binding("create", "west.a")),
    "another cluster, offline": (step("create"), binding("create", "west.a", offline=True)),
    "another type": (binding("create", "east.a", offline=True), step("create")),
    "a provider's address": (step("create"), provider("update", ("apiUrl", "a", "b"))),
    "a provider's replacement": (step("create"), provider("replace", ("kubeconfig", "[secret]", "[secret]"))),
    "a resource's secret": (provider("create"), step("update", ("key", "[secret]", "[secret]"))),
}


@pytest.mark.parametrize("case", COVERED)
def test_a_step_within_the_reviewed_one_may_run(case):
    reviewed, fresh = COVERED[case]
    assert unreviewed([fresh], [reviewed]) == []


@pytest.mark.parametrize("case", BEYOND)
def test_a_step_beyond_the_reviewed_one_may_not(case):
    reviewed, fresh = BEYOND[case]
    assert unreviewed([fresh], [reviewed]) == [fresh]


@pytest.fixture
def environment(tmp_path):
    return Project(write_project(tmp_path, dev=sample())).load("dev")


def test_a_waiting_layer_is_saved_with_its_steps_and_waits_again_for_any_other(environment, tmp_path):
    shown = LayerReport(STACK, Result.WAITING, [step("update", VERSION), binding("create", "east.a", offline=True)])
    plans.save(tmp_path / "plan.json", environment, [shown], time := datetime.now(UTC))
    saved = plans.SavedPlan.load(tmp_path / "plan.json", environment)
    assert (saved.stacks, saved.time, saved.reason_to_wait(shown)) == ({STACK: shown.steps}, time, None)

    more = replace(shown, steps=[*shown.steps, *(binding("delete", f"east.b{number}") for number in range(12))])
    waiting = saved.reason_to_wait(more)
    assert (waiting.result, waiting.steps) == (Result.WAITING, [])
    assert "delete downstream.east.b0 " in waiting.error and "and 2 more" in waiting.error
    with pytest.raises(Refused, match=r"delete downstream\.east\.b11 .* is not in the plan"):
        saved.require_covers([more])


def test_up_warns_of_a_change_that_it_applied_beyond_the_plan():
    saved = plans.SavedPlan({STACK: [step("update", VERSION)]})
    steps = [step("update", VERSION), binding("create", "east.a"), binding("delete", "east.b")]
    [warning] = saved.with_departures(LayerReport(STACK, Result.SUCCEEDED, steps)).warnings
    assert warning.startswith("delete downstream.east.b ")


def test_the_values_in_the_engines_refusal_are_left_out_because_it_does_not_mask_secrets():
    reason = "resource urn violates plan: properties changed: =~kubeconfig"
    message = reason + '[{&{{"kind": "Config"\n"token": "a:b"}}}], ++other[{c}]'
    log = EventLog(STACK, Observer(), False)
    assert log.report(message).error == reason
    log.record(EngineEvent(1, 1, diagnostic_event=DiagnosticEvent(message, "never", "error")))
    assert log.report("failed").error == reason


def test_a_plan_of_format_1_covers_its_steps_and_those_that_the_engine_does_not_report(environment, tmp_path):
    stacks = {"dev": {"steps": ["delete token", "update downstream.east.cluster"], "plan": None}}
    as_released = {"format": 1, "environment": "dev", "settings": settings_digest(environment, STACK), "stacks": stacks}
    (tmp_path / "plan.json").write_text(json.dumps(as_released))
    saved = plans.SavedPlan.load(tmp_path / "plan.json", environment)
    covered = [step("forget", name="token"), step("update", VERSION), step("protect"), step("delete", offline=True)]
    others = [step("forget", name="other"), step("replace")]
    assert saved.beyond(LayerReport(STACK, Result.SUCCEEDED, [*covered, *others])) == others
