"""In a protected environment, whatever is not declared harmless needs consent to be deleted."""

import pytest

from ranchstack.automation.leftovers import planned_destruction
from ranchstack.automation.protection import Protection
from ranchstack.automation.pulumi_cli.state import name_of
from ranchstack.automation.report import LayerReport, Result, Step
from ranchstack.components.effects import Effect
from ranchstack.program.effects.change import Change
from ranchstack.program.stacks import Part, StackId
from tests.support.stored_state import load

PROD = StackId("prod")
OURS = "ranchstack:index:AksCluster$"
DATABASE = "aws:rds/instance:Instance"
POOL = "azure:containerservice/kubernetesClusterNodePool:KubernetesClusterNodePool"


def stored(name):
    return {StackId.parse(stack): resources for stack, resources in load(name)[2].items()}


def asked(states, removed, *, allow=(), changes=(), strict=True, operation="delete"):
    """Return the names that a refusal asks for, if the plan removes the resources whose names `removed` accepts."""
    plan = [
        LayerReport(stack, Result.SUCCEEDED, [Step(operation, one["type"], name_of(one), one["urn"])])
        for stack, state in states.items()
        for one in state
        if removed(name_of(one))
    ]
    assert plan
    protection = Protection(states, allow, changes, strict=strict)
    return sorted(problem.setting for problem in protection.problems(protection.marked(plan)))


def state_with(type_, name, parent="", **flags):
    urn = f"urn:pulumi:prod::p::{parent}{type_}::{name}"
    return {PROD: [{"urn": urn, "type": type_, "id": "x", "custom": True, **flags}]}


@pytest.mark.parametrize("operation", ["delete", "replace"])
def test_a_type_that_nobody_has_declared_needs_consent_unless_the_environment_is_disposable(operation):
    states = state_with(DATABASE, "database")
    assert asked(states, bool, operation=operation) == ["database"]
    assert asked(states, bool, operation=operation, allow=["database"]) == []
    assert asked(states, bool, operation=operation, strict=False) == []


def test_protect_needs_consent_whatever_the_type_and_the_environment():
    assert asked(state_with("kubernetes:core/v1:Secret", "own", protect=True), bool, strict=False) == ["own"]


@pytest.mark.parametrize(
    "name", ["rancher.ca-key", "rancher.ca", "rancher.backup.key", "cluster.ingress.traefik", "gitops.apps.flux2-sync"]
)
def test_keys_and_releases_need_consent(name):
    assert asked(stored("0.2.0-split-aks"), lambda other: other == name) == [name]


@pytest.mark.parametrize("name", ["cluster.vpc", "cluster.nat-0-address", "cluster.api-6443-listener", "cluster.role"])
def test_the_network_and_the_role_of_the_servers_need_consent(name):
    assert asked(stored("0.2.0-rke2"), lambda other: other == name) == [name]


@pytest.mark.parametrize("part", [".binding.", ".deploy-", "rancher.certificate", "rancher.bootstrap", "backups.apps."])
def test_revoking_access_and_renewing_credentials_need_no_flag(part):
    assert asked(stored("0.2.0-rke2"), lambda name: part in name) == []


def test_one_consent_covers_a_cluster_with_its_flux_and_its_key():
    def removed(name):
        return name.startswith(("downstream.apps", "gitops.apps", "backups.apps"))

    assert asked(stored("0.2.0-split-aks"), removed) == ["downstream.apps.cluster"]
    assert asked(stored("0.2.0-split-aks"), removed, allow=["downstream.apps.cluster"]) == []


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
        return [
            Change(
                setting="s",
                effect=Effect.CONSENT,
                words="",
                stack=PROD,
                part=Part("downstream", "apps"),
                consent=consent,
                covers=("pool.*",),
            )
        ]

    plain, protected = state_with(POOL, "pool.a", OURS), state_with(POOL, "pool.a", OURS, protect=True)
    assert asked(plain, bool, changes=change(None)) == []
    assert asked(protected, bool, changes=change(None)) == ["pool.a"]
    assert asked(protected, bool, changes=change("s"), allow=["s"]) == []


@pytest.mark.parametrize("name", ["gitops.apps.harness.database", "gitops.apps.deploy-key-store", "rancher.key"])
def test_a_name_is_harmless_only_for_our_own_resource(name):
    assert asked(state_with(DATABASE, name, OURS), bool) == []
    assert asked(state_with(DATABASE, name), bool) == [name]


def test_a_users_resource_is_covered_by_no_consent_but_its_own():
    name, states = (
        "downstream.apps.database",
        stored("0.2.0-split-aks") | state_with(DATABASE, "downstream.apps.database"),
    )
    routine = Change(
        setting="s",
        effect=Effect.ROUTINE,
        words="",
        stack=PROD,
        part=Part("downstream", "apps"),
        covers=("downstream.apps.*",),
    )
    given = {"allow": ["downstream.apps.cluster"], "changes": [routine]}
    assert asked(states, lambda one: one.startswith("downstream.apps"), **given) == [name]


def test_a_destroy_lists_each_resource_before_its_dependencies():
    [(stack, state)] = stored("0.2.0").items()
    order = [step.urn for step in planned_destruction(stack, state).steps]
    pairs = [(one["urn"], needed) for one in state for needed in one.get("dependencies", [])]
    in_order = {order.index(urn) < order.index(needed) for urn, needed in pairs if {urn, needed} <= set(order)}
    assert in_order == {True}


def test_only_what_the_plan_removes_is_lifted():
    states = stored("0.2.0-split-aks")
    stack = StackId("prod", "downstream")
    [edge] = [one for one in states[stack] if name_of(one) == "downstream.edge.cluster"]
    plan = [LayerReport(stack, Result.SUCCEEDED, [Step("delete", edge["type"], name_of(edge), edge["urn"])])]
    protection = Protection(states, ["downstream.edge.cluster", "downstream.apps.cluster"], strict=True)
    assert protection.to_lift(plan) == {stack: [edge]}
