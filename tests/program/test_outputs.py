"""An output is declared once, and is as secret as its declaration says."""

import asyncio

import pulumi
import pytest

from ranchstack.components import ClusterAccess
from ranchstack.program import outputs
from ranchstack.program.exports import Exports
from ranchstack.program.layers import LAYERS
from ranchstack.program.layers.cluster.outputs import MANAGEMENT
from ranchstack.program.outputs import OutputKey, declared_outputs
from ranchstack.program.references import StackOutputs
from ranchstack.program.stacks import StackId
from ranchstack.program.wiring import Wiring

STACK = StackId("dev")


@pytest.mark.parametrize("name", ["brandNew", "rancherUrl"])
def test_a_key_that_no_layer_lists_cannot_be_exported(name):
    wiring = Wiring(None, STACK, StackOutputs(STACK), {})
    with pytest.raises(TypeError, match=f"No layer declares the output {name}"):
        wiring.export(OutputKey(name, secret=True), "hunter2")
    assert wiring.exports == {}


def test_a_clusters_value_cannot_be_published_under_a_key_that_has_only_one():
    wiring = Wiring(None, STACK, StackOutputs(STACK), {})
    with pytest.raises(TypeError, match="kubeconfig"):
        wiring.publish(MANAGEMENT, ClusterAccess(kubeconfig="text", identifier="a"), "apps")


def test_a_name_cannot_be_declared_twice(monkeypatch):
    monkeypatch.setattr(LAYERS["gitops"], "outputs", (OutputKey("kubeconfig", secret=False),))
    with pytest.raises(TypeError, match="kubeconfig is declared twice"):
        declared_outputs.__wrapped__()


def test_what_a_layer_publishes_is_among_its_outputs():
    for publication in outputs.publications():
        assert set(publication.fields.values()) <= set(LAYERS[publication.layer].outputs)


def test_a_plain_value_is_stored_as_secret_as_its_key(monkeypatch):
    exported = {}
    monkeypatch.setattr(pulumi, "export", exported.__setitem__)

    async def secret_names():
        Exports(StackOutputs(STACK, dict.fromkeys(declared_outputs(), "plain"))).register()
        return {name for name, value in exported.items() if await pulumi.Output.from_input(value).is_secret()}

    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        found = runner.run(secret_names())
    assert found == {name for name, key in declared_outputs().items() if key.secret}
    assert {"kubeconfig", "rancherToken", "runFingerprints", "secretManifestDigests"} <= found
