"""Which edits of projects and sign-in delete something, and which consent each needs."""

import pytest

from ranchstack.automation.lifting import protect_again, unprotect
from ranchstack.automation.protection import Protection
from ranchstack.automation.report import LayerReport, Result, Step
from ranchstack.program.digests import settings_digest, upstream_digest
from ranchstack.program.layers.rancher.grants import removal_problems
from ranchstack.program.stacks import StackId
from tests.support.applied import PROD, changes, load, refusals
from tests.support.settings import changed, example

NAMESPACE = "projects.east.namespace.payments"
SEARCH = {"clusters": ["east"], "namespaces": {"payments": {}}}
GITHUB = {"kind": "github", "issuer": None, "scopes": None, "allowed": ["github_team://1"]}
UNBOUND = {"projects": {"payments": {"members": None}}}


def deleted(found):
    return {name: change.consent for change in found for name in change.deletes}


@pytest.mark.parametrize("disposable", [True, False])
@pytest.mark.parametrize("stack", [PROD, StackId("prod", "projects", "east")], ids=str)
@pytest.mark.parametrize(
    ("edit", "consent"),
    [
        ({"projects": {"payments": {"namespaces": None}}}, "projects.payments.namespaces.payments"),
        ({"projects": None}, "projects.payments"),
        ({"downstream": {"east": {"labels": {"tier": "dev"}}}}, "projects.payments"),
    ],
    ids=["the namespace", "its project", "the cluster's label"],
)
def test_a_namespace_is_deleted_only_with_consent_in_any_environment(tmp_path, edit, consent, stack, disposable):
    found = changes(tmp_path, example("teams", disposable=disposable), stack, **edit)
    assert deleted(found) == {NAMESPACE: consent}
    assert (refusals(found), refusals(found, consent)) == ({consent: consent}, {})


def test_a_namespace_that_moves_is_not_deleted(tmp_path):
    moved = changes(tmp_path, example("teams"), projects={"payments": {"namespaces": None}, "search": SEARCH})
    assert deleted(moved) == refusals(moved) == {}
    renamed = changes(tmp_path, example("teams"), projects={"payments": None, "search": SEARCH})
    assert (deleted(renamed), refusals(renamed)) == ({}, {"projects.payments": "projects.payments"})


def test_a_namespace_that_moves_to_a_project_on_another_cluster_is_deleted(tmp_path):
    edit = {"payments": {"namespaces": None}, "search": SEARCH | {"clusters": ["west"]}}
    found = changes(tmp_path, example("teams", downstream={"west": {"kind": "imported"}}), projects=edit)
    assert deleted(found).keys() == {NAMESPACE}


def test_a_cluster_that_leaves_rancher_keeps_its_namespaces(tmp_path):
    found = changes(tmp_path, example("teams"), downstream=None)
    assert (deleted(found), refusals(found)) == ({}, {"downstream.east": "downstream.east.cluster"})


def test_a_project_may_have_the_name_of_its_cluster(tmp_path):
    config = example("teams", projects={"east": {"clusters": ["east"], "namespaces": {"own": {}}}})
    assert deleted(changes(tmp_path, config, projects={"east": None})) == {
        "projects.east.namespace.own": "projects.east"
    }


@pytest.mark.parametrize("auth", [None, GITHUB], ids=["removed", "switched"])
def test_the_provider_goes_only_with_consent_in_any_environment(tmp_path, auth):
    edit = {"rancher": {"auth": auth, "globalBindings": None}, **UNBOUND}
    found = changes(tmp_path, example("teams", disposable=True), **edit)
    assert set(refusals(found).values()) == {"rancher.auth"}
    assert deleted(found) == {"rancher.auth.*": "rancher.auth"}


@pytest.mark.parametrize("edit", [{"accessMode": "unrestricted"}, {"issuer": "https://other.example.com"}], ids=str)
def test_letting_other_people_in_needs_consent(tmp_path, edit):
    [setting] = refusals(changes(tmp_path, example("teams"), rancher={"auth": edit}))
    assert setting == f"rancher.auth.{next(iter(edit))}"


def test_a_role_or_the_provider_cannot_go_from_under_a_binding(tmp_path):
    settings = load(tmp_path, example("teams", rancher={"auth": None, "roles": None, "globalBindings": None})).settings
    found = removal_problems(settings, {"roleIds": {"deployer": "rt-abcde"}, "authProvider": "genericoidc"})
    members = "projects.payments.members"
    assert {one.setting for one in found} == {
        f"{members}.{key}" for key in ("on-call.role", "on-call.group", "developers.group")
    }


def test_a_retained_namespace_loses_its_flag_only_for_a_run_with_consent(tmp_path):
    type_ = "kubernetes:core/v1:Namespace"
    urn = f"urn:pulumi:prod::p::ranchstack:index:ClusterProjects${type_}::{NAMESPACE}"
    state = [{"urn": urn, "type": type_, "id": "payments", "custom": True, "retainOnDelete": True}]
    plan = [LayerReport(PROD, Result.SUCCEEDED, [Step("forget", type_, NAMESPACE, urn)])]
    found = changes(tmp_path, example("teams"), projects=None)

    def reviewed(allow, found):
        protection = Protection({PROD: state}, allow, found, strict=True)
        [layer] = marked = protection.marked(protection.with_deletions(plan))
        return layer.steps[0].operation, layer.steps[0].needs, bool(protection.to_lift(marked))

    assert reviewed([NAMESPACE], found) == ("delete", "projects.payments", False)
    assert reviewed(["projects.payments"], found) == ("delete", None, True)
    assert reviewed(["projects.payments", NAMESPACE], []) == ("forget", None, False)

    before = [dict(state[0])]
    unprotect(state, [urn])
    assert "retainOnDelete" not in state[0]
    protect_again(state, {urn: "payments"})
    assert state == before


def test_a_clusters_stack_follows_only_its_own_projects_and_every_role(tmp_path):
    east, west = (StackId("prod", "projects", name) for name in ("east", "west"))
    config = example("teams", downstream={"west": {"kind": "imported"}}, projects={"search": {"clusters": ["west"]}})
    before, after = load(tmp_path, config), load(tmp_path, changed(config, projects={"search": {"description": "x"}}))
    assert settings_digest(before, east) == settings_digest(after, east)
    assert settings_digest(before, west) != settings_digest(after, west)
    first, second = (upstream_digest(east, [{"roleIds": {"deployer": id_}}]) for id_ in ("rt-aaaaa", "rt-bbbbb"))
    assert first != second
