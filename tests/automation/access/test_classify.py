import pytest

from ranchstack.automation.access.implicit import user_id_for
from tests.automation.access.replies import (
    ADMIN,
    ALICE,
    BOOTSTRAPPED,
    DEFAULT,
    DEFAULT_PROJECT,
    DEPLOY,
    EAST,
    FIRST_ROLES,
    INSTALLED,
    OUTPUTS,
    PAYMENTS,
    PLATFORM,
    STAFF,
    SUPPORT,
    SYSTEM,
    Rancher,
    derived_from,
)


@pytest.fixture
def rancher():
    return Rancher()


def test_every_grant_of_a_fresh_deployment_has_its_source(rancher):
    report = rancher.report().to_json()
    fields = ("scope", "cluster", "project", "subject", "role", "source")
    assert report["ok"]
    assert {tuple(grant[field] for field in fields) for grant in report["grants"]} == {
        ("sign-in", None, None, "local", "password", "rancher"),
        ("sign-in", None, None, "genericoidc", "restricted", "rancher.auth"),
        ("sign-in", None, None, STAFF, "allowed", "rancher.auth.allowed"),
        ("sign-in", None, None, PLATFORM, "allowed", "rancher.globalBindings.admins"),
        ("sign-in", None, None, f"local://{SUPPORT}", "allowed", "rancher.globalBindings.support"),
        ("global", None, None, ADMIN, "admin", "ranchstack"),
        ("global", None, None, DEPLOY, "user-base", "ranchstack"),
        ("global", None, None, SYSTEM, "user", "rancher"),
        ("global", None, None, ALICE, "user", "rancher"),
        ("global", None, None, "every new user", "user", "rancher"),
        ("global", None, None, PLATFORM, "admin", "rancher.globalBindings.admins"),
        ("global", None, None, SUPPORT, "auditor", "rancher.globalBindings.support"),
        ("cluster", "east", None, ADMIN, "cluster-owner", "ranchstack"),
        ("cluster", "east", None, DEPLOY, "cluster-member", "downstream.east.bindings.deploy"),
        ("cluster", "east", None, SUPPORT, "cluster-member", "rancher"),
        ("project", "east", "Default", ADMIN, "project-owner", "ranchstack"),
        ("project", "east", "payments", ADMIN, "project-owner", "ranchstack"),
        ("project", "east", "payments", STAFF, "deployer", "projects.payments.members.team"),
    }


def test_a_system_accounts_id_is_the_one_that_rancher_gives_it():
    assert user_id_for("system://local") == "u-b4qkhsnliz"


@pytest.mark.parametrize(
    ("place", "name", "role", "fields"),
    [
        ("", "grb-new", "user", {"userId": SUPPORT}),
        ("", "grb-new", "admin", {"userId": ALICE, "creatorId": None}),
        ("", "grb-new", "admin", {"userId": SUPPORT, "labels": BOOTSTRAPPED, "creatorId": None}),
        ("", "grb-new", "admin", {"userId": SYSTEM, "creatorId": None}),
        ("", "grb-new", "user", {"userId": "u-unlisted", "creatorId": None}),
        ("", "grb-new", "user", {"userId": DEPLOY}),
        ("", "grb-new", "user-base", {"userId": DEPLOY}),
        ("", "grb-new", "admin", {"userId": ADMIN}),
        ("", "grb-new", "user", {"userId": ALICE, "creatorId": None}),
        ("local", "deploy", "cluster-member", {"userId": DEPLOY}),
        ("local", "crtb-grb-2", "cluster-member", {"userId": SUPPORT, **derived_from("grb-support")}),
        (EAST, "crtb-grb-2", "cluster-owner", {"userId": SUPPORT, **derived_from("grb-support")}),
        (EAST, "crtb-grb-2", "cluster-member", {"userId": ALICE, **derived_from("grb-support")}),
        (EAST, "second", "cluster-owner", {"userId": DEPLOY}),
        (EAST, "group", "cluster-member", {"groupId": DEPLOY}),
        (EAST, "principal", "cluster-member", {"userPrincipalId": "genericoidc_user://bob"}),
        (DEFAULT, "team", "rt-dep00", {"groupPrincipalId": STAFF}),
        (PAYMENTS, "robot", "read-only", {"serviceAccount": "ci:robot"}),
    ],
)
def test_a_binding_made_by_hand_is_unmanaged_whatever_it_copies(rancher, place, name, role, fields):
    binding = rancher.bind(place, name, role, **fields)
    assert rancher.unmanaged() == {binding}


def test_a_name_does_not_make_a_binding_the_settings_or_the_creators(rancher):
    for name in ("deploy", "creator-cluster-owner"):
        rancher.get("clusterroletemplatebindings", f"{EAST}:{name}")["userId"] = ALICE
    assert rancher.unmanaged() == {f"{EAST}:deploy", f"{EAST}:creator-cluster-owner"}


def test_of_two_equal_bindings_the_one_in_the_state_is_ours(rancher):
    rancher.bind("", "grb-older", "admin", groupPrincipalId=PLATFORM, created="2020")
    assert rancher.unmanaged() == {"grb-older"}


@pytest.mark.parametrize(
    ("user_id", "principal", "fields"),
    [
        ("u-local", None, {"username": "bob", "annotations": FIRST_ROLES}),
        ("u-local", "genericoidc_user://bob", {"username": "bob", "annotations": FIRST_ROLES}),
        (user_id_for("github_user://7"), "github_user://7", {"annotations": FIRST_ROLES}),
        (user_id_for("genericoidc_user://bob"), "genericoidc_user://bob", {}),
    ],
)
def test_the_default_role_is_ranchers_only_for_a_user_that_it_created_with_it(rancher, user_id, principal, fields):
    rancher.user(user_id, *filter(None, [principal]), **fields)
    rancher.bind("", "grb-bob", "user", userId=user_id, creatorId=None)
    assert rancher.unmanaged() == {"grb-bob"}


def test_only_the_first_admin_is_ranchers_when_the_token_is_another_users(rancher):
    for user in ("u-token", "user-copy"):
        rancher.user(user, username=user, labels=BOOTSTRAPPED)
        rancher.bind("", f"grb-{user}", "admin", userId=user, labels=BOOTSTRAPPED, creatorId=None)
    rancher.token_user = "u-token"
    admins = {one.subject.id: one.source.kind for one in rancher.report().grants if one.role == "admin"}
    assert admins == {ADMIN: "rancher", "u-token": "ranchstack", "user-copy": "unmanaged", PLATFORM: "setting"}


def test_a_user_that_only_has_the_deploy_users_name_is_unmanaged(rancher):
    rancher.resource_ids.remove(DEPLOY)
    assert rancher.unmanaged() == {"east-deploy-user-base", f"{EAST}:deploy"}


def test_what_has_left_the_settings_is_unmanaged_with_what_derives_from_it(rancher):
    assert rancher.unmanaged(rancher={"globalBindings": {"support": None}}, projects=None) == {
        *("grb-support", f"local://{SUPPORT}", f"{EAST}:crtb-grb-1"),
        *("c-m-east-p-pay00:team", "c-m-east-p-pay00:creator-project-owner"),
    }


def test_a_custom_role_is_known_by_its_id_and_not_by_its_key(rancher):
    rancher.get("projectroletemplatebindings", "c-m-east-p-pay00:team")["roleTemplateId"] = "deployer"
    assert rancher.unmanaged(outputs=OUTPUTS | {"roleIds": {"auditor": "gr-aud00"}}) == {"c-m-east-p-pay00:team"}


def test_the_creator_of_a_project_made_by_hand_is_unmanaged(rancher):
    project = rancher.add("projects", f"{EAST}:p-hand0", name="Default", creatorId=ADMIN, labels=DEFAULT_PROJECT)
    binding = rancher.bind(project, "creator-project-owner", "project-owner", userId=ADMIN, creatorId=None)
    assert rancher.unmanaged() == {binding}


@pytest.mark.parametrize(
    ("provider", "change", "unmanaged"),
    [
        ("genericoidc", {"accessMode": "required"}, set()),
        ("genericoidc", {"accessMode": "unrestricted"}, {"genericoidc"}),
        ("genericoidc", {"accessMode": ""}, {"genericoidc"}),
        ("genericoidc", {"allowedPrincipalIds": [STAFF, "genericoidc_user://bob"]}, {"genericoidc_user://bob"}),
        ("github", {"enabled": True, "accessMode": "required"}, {"github", "github_org://1"}),
    ],
)
def test_sign_in_that_is_wider_than_the_settings_is_unmanaged(rancher, provider, change, unmanaged):
    rancher.get("authconfigs", provider).update(change)
    assert rancher.unmanaged() == unmanaged


def test_another_role_for_every_new_user_is_unmanaged(rancher):
    rancher.get("globalroles", "gr-aud00")["newUserDefault"] = True
    assert [(one.subject.kind, one.role) for one in rancher.report().unmanaged] == [("newUsers", "auditor")]


def test_other_clusters_are_covered_only_on_an_installed_rancher(rancher):
    rancher.add("clusters", "c-other", name="other", creatorId=ADMIN)
    bindings = {
        rancher.bind("c-other", "creator-cluster-owner", "cluster-owner", userId=ADMIN, creatorId=None),
        rancher.bind("c-other:p-other", "team", "read-only", groupPrincipalId=STAFF),
    }
    existing = rancher.report().to_json()
    assert (existing["ok"], existing["notCovered"]) == (True, [{"cluster": "other", "clusterId": "c-other"}])
    assert rancher.unmanaged(rancher=INSTALLED) == bindings
    assert rancher.report(rancher=INSTALLED).not_covered == []


def test_what_is_left_of_another_environments_deleted_cluster_is_not_covered(rancher):
    rancher.bind("c-gone", "creator-cluster-owner", "cluster-owner", userId=ALICE)
    report = rancher.report()
    assert (report.ok, [cluster.id for cluster in report.not_covered]) == (True, ["c-gone"])


def test_a_user_who_has_never_signed_in_is_shown_by_its_principal(rancher):
    rancher.user("u-bob00", "genericoidc_user://bob")
    rancher.bind(EAST, "bob", "cluster-member", userPrincipalId="genericoidc_user://bob")
    assert [str(grant.subject) for grant in rancher.report().unmanaged] == ["genericoidc_user://bob (u-bob00)"]


def test_roles_have_the_rules_of_all_that_they_inherit_even_in_a_circle(rancher):
    rancher.get("roletemplates", "view")["roleTemplateIds"] = ["rt-dep00"]
    roles = rancher.report().roles
    deployer, auditor = roles["project"]["rt-dep00"], roles["global"]["gr-aud00"]
    assert (deployer["name"], deployer["inherits"]) == ("deployer", ["read-only", "view"])
    assert deployer["externalRoles"] == ["view"]
    assert deployer["rules"] == [
        {"apiGroups": ["apps"], "resources": ["deployments"], "verbs": ["patch"]},
        {"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]},
    ]
    assert auditor["inheritedClusterRoles"] == ["cluster-member", "storage"]
    assert [rule["resources"] for rule in auditor["clusterRules"]] == [["nodes"], ["persistentvolumes"]]


@pytest.mark.parametrize(
    ("user", "groups", "complete"), [(ADMIN, [], True), (ALICE, [PLATFORM], True), (SUPPORT, [STAFF], False)]
)
def test_the_lists_are_complete_only_for_an_administrator(rancher, user, groups, complete):
    rancher.token_user, rancher.token_principals = user, groups
    assert rancher.live.is_complete is complete
