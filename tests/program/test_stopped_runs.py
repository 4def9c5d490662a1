"""What a run that pauses or fails leaves in the record of applied settings."""

import asyncio
from types import SimpleNamespace

import pytest

from ranchstack.components.errors import NotReady, Waiting
from ranchstack.program.effects import guard as guard
from ranchstack.program.effects.recording import record_settings
from ranchstack.program.references import StackOutputs
from ranchstack.program.stacks import parts_of
from ranchstack.program.wiring import Wiring
from tests.support.applied import PROD, deployed, flux, load, nodes, on_aks, on_rke2, refusals
from tests.support.settings import changed

PAUSE, FAILURE = Waiting("nodes", "Join the nodes."), NotReady("no answer")


class Stack:
    def __init__(self, folder, config, outputs=None):
        self.folder, self.config = folder, config
        self.outputs = deployed(load(folder, config)) if outputs is None else outputs

    def run(self, stops, unreached=(), **edit):
        """`stops` are by part. The `unreached` parts register no resource."""
        environment = load(self.folder, changed(self.config, **edit))
        wiring, parts = (
            Wiring(environment, PROD, StackOutputs(PROD, self.outputs), {}),
            parts_of(environment.settings),
        )

        async def build(wiring, part):
            if str(part) in stops:
                raise stops[str(part)]

        asyncio.run(wiring.build(parts, build))
        seen = [("component", str(part), False) for part in parts if str(part) not in unreached]
        record_settings(wiring, SimpleNamespace(seen=seen))
        self.outputs = self.outputs | wiring.exports

    def refused(self, **edit):
        return list(refusals(guard.changes(load(self.folder, changed(self.config, **edit)), PROD, self.outputs, {})))


@pytest.fixture
def stack(tmp_path):
    return Stack(tmp_path, on_aks())


def test_what_a_first_run_created_before_it_paused_is_guarded(tmp_path):
    stack = Stack(tmp_path, on_aks(), {})
    stack.run({"downstream.apps": PAUSE, "gitops.apps": PAUSE}, unreached=["gitops.apps"])
    stack.outputs |= {"backupBucket": "bucket", "clusterIds": {"apps": "c-m-1"}}
    assert stack.refused(backups={"region": "eu-west-1"}) == ["backups.region"]
    assert stack.refused(disposable=True) == ["disposable"]
    assert stack.refused(**flux(path="corrected")) == []


def test_a_mistake_that_kept_a_cluster_from_being_created_is_corrected_freely(tmp_path):
    stack = Stack(tmp_path, on_aks(), {})
    stack.run({"cluster": FAILURE}, cluster={"location": "eastus9"})
    assert stack.refused() == []


def test_what_a_paused_run_applied_is_what_the_next_is_compared_with(stack):
    stack.run({"downstream.apps": PAUSE}, backups={"retention": 50}, **flux(path="new"))
    assert stack.refused(backups={"retention": 50}, **flux(path="new")) == []
    assert stack.refused() == ["backups.retention", "gitops.apps.flux.path"]


def test_a_removal_needs_consent_until_a_run_has_finished_it(stack):
    edit = {"cluster": {"userPools": {"jobs": None}}, "downstream": {"batch": None}}
    stack.run({"downstream.apps": PAUSE}, **edit)
    assert sorted(stack.refused(**edit)) == ["cluster.userPools.jobs", "downstream.batch"]
    stack.run({}, **edit)
    assert stack.refused(**edit) == []


def test_after_a_failure_both_the_old_value_and_the_new_are_guarded(stack):
    stack.run({"gitops.apps": FAILURE}, **flux(path="new"))
    assert stack.refused(**flux(path="new")) == stack.refused() == ["gitops.apps.flux.path"]


def test_a_part_that_was_not_reached_keeps_its_record(stack):
    edit = nodes(pools={"workers": {"count": 1}})
    stack.run({"rancher": PAUSE, "downstream.batch": PAUSE}, unreached=["downstream.batch"], **edit)
    assert stack.refused(**edit) == ["downstream.batch.nodes.pools.workers.count"]
    assert stack.refused() == []


def test_a_failed_restart_leaves_the_record_as_it_was(stack):
    before = stack.outputs
    stack.run({"rancher": FAILURE}, rancher={"values": {"debug": True}})
    assert stack.outputs == before


def test_growth_that_failed_can_be_taken_back(tmp_path):
    stack = Stack(tmp_path, on_rke2())
    stack.run({"cluster": FAILURE}, cluster={"servers": {"count": 5}})
    assert stack.refused() == []
