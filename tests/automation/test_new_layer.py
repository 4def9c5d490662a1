"""The commands treat a layer that they have never heard of by what it declares."""

import sys
from dataclasses import replace
from types import SimpleNamespace

import pytest

from ranchstack.automation import LayerReport, Project, Result, RunOptions
from ranchstack.automation.harmless import is_harmless
from ranchstack.automation.kept import with_kept
from ranchstack.automation.ownership import owners
from ranchstack.automation.report import Step
from ranchstack.automation.resource_types import CLUSTER_V2
from ranchstack.automation.run_order import RunOrder
from ranchstack.program.layer import Layer
from ranchstack.program.layers import LAYERS
from ranchstack.program.stacks import Part, StackId
from tests.support.engine_events import urn
from tests.support.settings import ROOT

NAMESPACE = "kubernetes:core/v1:Namespace"


class Teams(Layer):
    name = "teams"
    harmless = ("teams.scratch",)

    def needs(self, cluster):
        return ["downstream"]

    def host(self, cluster):
        return Part("downstream", "apps")

    async def build(self, wiring, part):
        raise NotImplementedError


@pytest.fixture
def prod(monkeypatch):
    """Add the layer, and return an environment that has no settings for it."""
    environment = Project(ROOT).load("prod")
    monkeypatch.setitem(sys.modules, "ranchstack.program.layers.teams.layer", SimpleNamespace(LAYER=Teams()))
    monkeypatch.setattr(LAYERS, "_names", [*LAYERS, "teams"])
    return replace(environment, settings=environment.settings.model_copy(update={"teams": None}))


def test_only_the_names_that_it_declares_are_harmless(prod):
    assert is_harmless(NAMESPACE, urn("teams.scratch", NAMESPACE))
    assert not is_harmless(NAMESPACE, urn("teams.payments", NAMESPACE))


def test_its_objects_are_deleted_with_their_cluster(prod):
    kept = Step("forget", NAMESPACE, "teams.payments", urn("teams.payments", NAMESPACE))
    cluster = Step("delete", CLUSTER_V2, "downstream.apps.cluster", urn("downstream.apps.cluster"))
    [layer] = with_kept([LayerReport(StackId("prod"), Result.SUCCEEDED, [kept, cluster])], {})
    assert layer.changes == {"delete": 2}
    assert owners(kept.urn) == [cluster.name]


def test_it_is_removed_before_the_update_that_may_delete_its_cluster(prod):
    teams = StackId("prod", "teams")
    assert RunOrder.of(prod, [teams], RunOptions()).removed_first == [teams]
