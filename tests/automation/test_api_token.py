"""What `rotate api-token` refuses, and that it revokes nothing while a provider lacks the new token."""

from types import SimpleNamespace

import pytest

from ranchstack.automation import Project, Refused
from ranchstack.automation.rotation.api_token import ApiToken
from ranchstack.automation.rotation.report import Phase
from ranchstack.program.stacks import StackId
from tests.support.settings import example, on_existing_cluster, write_project


class Rehearsed:
    """A split environment whose stacks run only if they are in `working`."""

    name, clusters = "dev", ()

    def __init__(self, environment, working=("rancher", "downstream"), objection=None):
        self.environment, self.working, self.revoked = environment, working, []
        self.published = self.held = "token-old:secret"
        answers = {
            "unproved": lambda **_: objection,
            "revoke": lambda names, **_: self.revoked.extend(names),
            "unclaimed": lambda **_: ["token-stray"],
        }
        self.engine = SimpleNamespace(probe=lambda module, function, **given: answers[function](**given))
        self.require_deployed = self.read = self.require_nothing_else = self.ask = lambda *_: None

    def stack_of(self, part):
        return StackId("dev", part.layer)

    def outputs(self, stack):
        rancher = {"rancherUrl": "https://rancher.test", "rancherCaCertificate": ""}
        return {**rancher, "rancherToken": self.published, "rancherFormerTokens": ["token-old"]}

    def resources(self, stack):
        return {"it": {"urn": "it", "type": "pulumi:providers:rancher2", "inputs": {"tokenKey": self.held}}}

    def up(self, stacks, variables):
        [stack] = stacks
        if stack.layer in self.working:
            self.published = "token-new:secret"
            self.held = self.published if stack.layer == "downstream" else self.held
        return stack.layer in self.working


def environment(folder, config):
    return Project(write_project(folder, dev=config)).load("dev")


@pytest.mark.parametrize(
    ("trouble", "phase", "revoked"),
    [
        ({"working": ()}, Phase.PENDING, []),
        ({"objection": "Rancher refuses it"}, Phase.MADE, []),
        ({"working": ("rancher",)}, Phase.MADE, []),
        ({}, Phase.ROTATED, ["token-old"]),
    ],
    ids=["not made", "not proved", "not handed over", "whole"],
)
def test_the_old_token_is_revoked_last(tmp_path, trouble, phase, revoked):
    run = Rehearsed(environment(tmp_path, on_existing_cluster(layout="split")), **trouble)
    [outcome] = ApiToken(run).rotate()
    assert (outcome.phase, run.revoked) == (phase, revoked)
    assert run.held == ("token-new:secret" if revoked else "token-old:secret")


def test_a_token_that_only_looks_like_ours_is_named_and_not_revoked(tmp_path):
    run = Rehearsed(environment(tmp_path, on_existing_cluster(layout="split")))
    [outcome] = ApiToken(run).rotate()
    assert "stay valid: token-stray" in outcome.message
    assert run.revoked == ["token-old"]


def test_an_existing_ranchers_token_is_refused_with_the_steps(tmp_path):
    with pytest.raises(Refused, match=r"rancherToken: .*run `ranchstack up dev`.*delete the old key"):
        ApiToken(Rehearsed(environment(tmp_path, example("existing-rancher"))))
