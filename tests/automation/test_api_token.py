"""What `rotate api-token` refuses, and that it revokes nothing while any resource has the old token."""

import pytest

from ranchstack.automation import Project, Refused
from ranchstack.automation.pulumi_cli.state import outputs_of
from ranchstack.automation.rotation.api_token import ApiToken
from ranchstack.automation.rotation.report import Phase
from ranchstack.probes import revocation, tokens
from ranchstack.program.stacks import StackId
from tests.support.settings import example, sample, write_project
from tests.support.token_states import provider, users_own

OLD, NEW = "token-old:secret", "token-new:secret"
RANCHER, DOWNSTREAM, GITOPS = StackId("dev", "rancher"), StackId("dev", "downstream"), StackId("dev", "gitops", "apps")


class FakeRun:
    """A split environment whose stacks run only if they are in `working`. `holders` give a stack its resource."""

    name, clusters = "dev", ()

    def __init__(self, folder, config=None, working=(RANCHER, DOWNSTREAM, GITOPS), problem=None, holders=None):
        config = config or sample("staging", promoteFrom=None)
        self.environment = Project(write_project(folder, dev=config)).load("dev")
        self.engine, self.working, self.problem, self.revoked, self.ran = self, working, problem, [], []
        self.holders = {DOWNSTREAM: lambda token: provider("rancher2", "downstream.rancher2", tokenKey=token)}
        self.holders |= holders or {}
        self.tokens = dict.fromkeys([RANCHER, GITOPS, *self.holders], OLD)
        self.require_deployed = self.ask = lambda _: None

    def probe(self, function, /, api, *args):
        assert api.token == NEW
        if function is tokens.revoke:
            self.revoked.extend(*args)
        return {tokens.verify: self.problem, tokens.revoke: self.revoked, revocation.unclaimed: ["token-stray"]}[
            function
        ]

    def require_no_other_changes(self, stacks, unfinished=()):
        self.previewed, self.expected_changes = list(stacks), unfinished

    def stack_of(self, part):
        return StackId("dev", part.layer)

    def states(self):
        token = self.tokens[RANCHER]
        outputs = {"rancherUrl": "https://rancher.test", "rancherCaCertificate": "", "rancherToken": token}
        outputs["rancherFormerTokens"] = ["token-old"] if token == NEW else []
        states = {stack: [holder(self.tokens[stack])] for stack, holder in self.holders.items()}
        return {GITOPS: [], RANCHER: [users_own("pulumi:pulumi:Stack", "root") | {"outputs": outputs}]} | states

    def outputs(self, stack):
        return outputs_of(self.states()[stack])

    def up(self, stacks, variables):
        self.ran += stacks
        self.tokens |= {stack: NEW for stack in stacks if stack in self.working}
        return set(stacks) <= set(self.working)


@pytest.mark.parametrize(
    ("failure", "phase", "revoked"),
    [
        ({"working": ()}, Phase.PENDING, []),
        ({"problem": "Rancher refuses it"}, Phase.CREATED, []),
        ({"working": (RANCHER,)}, Phase.CREATED, []),
        ({}, Phase.ROTATED, ["token-old"]),
    ],
    ids=["not created", "not verified", "not passed on", "finished"],
)
def test_the_old_token_is_revoked_last(tmp_path, failure, phase, revoked):
    run = FakeRun(tmp_path, **failure)
    [outcome] = ApiToken(run).rotate()
    assert (outcome.phase, run.revoked) == (phase, revoked)
    assert run.tokens[DOWNSTREAM] == (NEW if revoked else OLD)
    assert GITOPS not in run.ran


@pytest.mark.parametrize(
    "holder",
    [
        lambda token: provider("rancher2", "mine", tokenKey=token),
        lambda token: provider("kubernetes", "mine", kubeconfig=f"user:\n  token:\n{token}"),
        lambda token: users_own("kubernetes:core/v1:Secret", "mine", stringData={"bearer": token}),
    ],
    ids=["rancher2 provider", "kubeconfig", "Secret"],
)
def test_a_stack_of_another_layer_that_has_the_token_is_updated_first(tmp_path, holder):
    run = FakeRun(tmp_path, holders={GITOPS: holder})
    [outcome] = ApiToken(run).rotate()
    assert (outcome.phase, run.tokens[GITOPS]) == (Phase.ROTATED, NEW)
    assert GITOPS in run.previewed and "mine" in run.expected_changes


@pytest.mark.parametrize(
    "stack", [GITOPS, StackId("dev", "gitops", "removed")], ids=["hard-coded", "left the settings"]
)
def test_nothing_is_revoked_while_a_resource_keeps_the_old_token(tmp_path, stack):
    run = FakeRun(tmp_path, holders={stack: lambda _: provider("rancher2", "mine", tokenKey=OLD)})
    [outcome] = ApiToken(run).rotate()
    assert (outcome.phase, run.revoked) == (Phase.CREATED, [])
    assert f"still have it: mine in {stack}." in outcome.message


def test_a_token_that_only_looks_like_ours_is_named_and_not_revoked(tmp_path):
    run = FakeRun(tmp_path)
    [outcome] = ApiToken(run).rotate()
    assert "stay valid: token-stray" in outcome.message
    assert run.revoked == ["token-old"]


def test_an_existing_ranchers_token_is_refused_with_the_steps(tmp_path):
    with pytest.raises(Refused, match=r"rancherToken: .*run `ranchstack up dev`.*delete the old key"):
        ApiToken(FakeRun(tmp_path, example("existing-rancher")))
