"""In a protected environment, whatever is not declared harmless needs consent to go."""

import pytest

from ranchstack.automation.leftovers import planned_destruction
from ranchstack.automation.protection import Protection
from ranchstack.automation.pulumi_cli.state import name_of
from ranchstack.automation.report import LayerReport, Result, Step
from ranchstack.components.effects import Effect
from ranchstack.program.effects.change import Change
from ranchstack.program.stacks import StackId
from tests.support.stored_state import load

PROD = StackId("prod")
POOL = "azure:containerservice/kubernetesClusterNodePool:KubernetesClusterNodePool"


def stored(name):
    return {StackId.parse(stack): resources for stack, resources in load(name)[2].items()}


def asked(states, going, *, allow=(), changes=(), strict=True, operation="delete"):
    """The names that a refusal asks for, if the resources named in `going` were to go."""
    plan = [
        LayerReport(stack, Result.SUCCEEDED, [Step(operation, one["type"], name_of(one), one["urn"])])
        for stack, state in states.items()
        for one in state
        if going(name_of(one))
    ]
    assert plan
    protection = Protection(states, allow, changes, strict=strict)
    return sorted(problem.setting for problem in protection.problems(protection.marked(plan)))


def holding(type_, name, **flags):
    return {PROD: [{"urn": f"urn:pulumi:prod::p::{type_}::{name}", "type": type_, "id": "x", "custom": True, **flags}]}


@pytest.mark.parametrize("operation", ["delete", "replace"])
def test_a_type_that_nobody_has_declared_needs_consent_unless_the_environment_is_disposable(operation):
    states = holding("aws:rds/instance:Instance", "database")
    assert asked(states, bool, operation=operation) == ["database"]
    assert asked(states, bool, operation=operation, allow=["database"]) == []
    assert asked(states, bool, operation=operation, strict=False) == []


def test_protect_needs_consent_whatever_the_type_and_the_environment():
    assert asked(holding("kubernetes:core/v1:Secret", "own", protect=True), bool, strict=False) == ["own"]


@pytest.mark.parametrize(
    "name", ["rancher.ca-key", "rancher.ca", "rancher.backup.key", "cluster.ingress.traefik", "gitops.apps.flux2-sync"]
)
def test_keys_and_releases_do_not_go_unasked(name):
    assert asked(stored("0.2.0-split-aks"), lambda other: other == name) == [name]


@pytest.mark.parametrize("name", ["cluster.vpc", "cluster.nat-0-address", "cluster.api-6443-listener", "cluster.role"])
def test_nor_does_what_the_servers_stand_on(name):
    assert asked(stored("0.2.0-rke2"), lambda other: other == name) == [name]


@pytest.mark.parametrize("part", [".binding.", ".deploy-", "rancher.certificate", "rancher.bootstrap", "backups.apps."])
def test_revoking_access_and_renewing_credentials_need_no_flag(part):
    assert asked(stored("0.2.0-rke2"), lambda name: part in name) == []


def test_a_cluster_goes_with_its_flux_and_its_key_under_one_name():
    def going(name):
        return name.startswith(("downstream.apps", "gitops.apps", "backups.apps"))

    assert asked(stored("0.2.0-split-aks"), going) == ["downstream.apps.cluster"]
    assert asked(stored("0.2.0-split-aks"), going, allow=["downstream.apps.cluster"]) == []


def test_a_clusters_name_covers_nothing_while_the_cluster_stays():
    flux = asked(stored("0.2.0-split-aks"), lambda name: name.startswith("gitops."), allow=["downstream.apps.cluster"])
    assert flux == ["gitops.apps.flux2"]


def test_destroying_rancher_alone_needs_its_name():
    states = {stack: state for stack, state in stored("0.2.0-split-aks").items() if stack.layer == "rancher"}
    protection = Protection(states, ["rancher.backup.key"], strict=True)
    plan = protection.marked([planned_destruction(*pair) for pair in states.items()])
    assert [problem.setting for problem in protection.problems(plan)] == ["rancher.rancher"]
    assert {step.name: step.needs for step in plan[0].steps}["rancher.ca-key"] == "rancher.rancher"


def test_a_settings_consent_covers_its_resources_but_a_routine_edit_lifts_no_protection():
    def change(consent):
        return [Change(setting="s", effect=Effect.CONSENT, words="", stack=PROD, consent=consent, covers=("pool.*",))]

    plain, protected = holding(POOL, "pool.a"), holding(POOL, "pool.a", protect=True)
    assert asked(plain, bool, changes=change(None)) == []
    assert asked(protected, bool, changes=change(None)) == ["pool.a"]
    assert asked(protected, bool, changes=change("s"), allow=["s"]) == []


def test_only_what_the_plan_removes_is_lifted():
    states = stored("0.2.0-split-aks")
    stack = StackId("prod", "downstream")
    [edge] = [one for one in states[stack] if name_of(one) == "downstream.edge.cluster"]
    plan = [LayerReport(stack, Result.SUCCEEDED, [Step("delete", edge["type"], name_of(edge), edge["urn"])])]
    protection = Protection(states, ["downstream.edge.cluster", "downstream.apps.cluster"], strict=True)
    assert protection.to_lift(plan) == {stack: [edge]}
