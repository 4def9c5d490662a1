"""A toy layer on a toy kind of cluster takes part in every command, with no edit outside its folder."""

import json

import pytest

from tests.support.toy_source import source_with_toys, toy_settings

pytestmark = pytest.mark.long


@pytest.fixture(scope="module")
def lab(open_lab, tmp_path_factory):
    source = source_with_toys(tmp_path_factory.mktemp("source"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(source))
        patch.chdir(source)  # `python -m` looks here first
        lab = open_lab("dev", toy_settings())
        lab.run("up")
        yield lab


def descriptions(lab):
    return [credential["description"] for credential in lab.rancher("cloudCredential")]


def test_it_deploys_and_its_secret_outputs_are_encrypted(lab):
    assert descriptions(lab) == ["First"]
    assert lab.outputs()["toyPassword"] == "toy-canary"
    for stack in ("dev.toy", "dev.cluster"):
        state = lab.pulumi("stack", "export", "--stack", stack).stdout
        assert "toy" in state and "-canary" not in state


def test_only_the_changed_layer_runs(lab):
    lab.change(toy={"description": "Second"})
    layers = lab.run("up")
    assert [stack for stack, layer in layers.items() if layer["attempts"]] == ["dev.toy"]
    assert descriptions(lab) == ["Second"]


def test_status_reports_its_version_and_health(lab):
    [environment] = json.loads(lab.cli("status", "dev", "--sandbox", "--json").stdout)["environments"]
    layers = {one["stack"]: one for one in environment["layers"]}
    assert (layers["dev.toy"]["versions"], layers["dev.toy"]["healthy"]) == ({"toy": "1.0.0"}, True)


def test_a_downgrade_is_refused(lab):
    lab.change(versions={"toy": "0.9.0"})
    assert "would be a downgrade" in lab.cli("up", "dev", "--sandbox", "--yes", status=2).stdout
    lab.change(versions={"toy": "1.0.0"})


def test_it_has_the_new_api_token_before_the_old_one_is_revoked(lab):
    old = lab.outputs()["rancherToken"]
    lab.cli("rotate", "dev", "api-token", "--sandbox", "--yes")
    new = lab.outputs()["rancherToken"]
    state = lab.pulumi("stack", "export", "--show-secrets", "--stack", "dev.toy").stdout
    assert new != old
    assert new in state and old not in state


def test_it_is_removed_with_its_settings(lab):
    lab.change(toy=None)
    lab.run("up")
    assert descriptions(lab) == []
