"""A protected, split environment hands its clusters to teams."""

import pytest

from tests.support.rancher_requests import client
from tests.support.settings import example
from tests.support.teams import CREATOR, PROJECT_ID, Teams, steps

PLATFORM, PAYMENTS, ON_CALL = (f"genericoidc_group://{name}" for name in ("platform", "payments", "on-call"))
SESSION, MAX_AGE = "auth-user-session-ttl-minutes", "auth-user-info-max-age-seconds"
pytestmark = pytest.mark.step


@pytest.fixture(scope="module")
def lab(open_lab):
    lab = open_lab("prod", example("teams", layout="split", rancher={"settings": {MAX_AGE: 600}}))
    lab.run("up")
    return lab


@pytest.fixture(scope="module")
def teams(lab):
    return Teams(lab)


def test_only_the_named_may_sign_in_and_local_logins_stay(lab, teams):
    providers = teams.providers()
    assert providers.keys() == {"local", "genericoidc"}
    oidc = providers["genericoidc"]
    assert (oidc["accessMode"], oidc["allowedPrincipalIds"]) == ("restricted", [PLATFORM])
    assert oidc["rancherUrl"] == lab.outputs()["authRedirectUrl"] == "https://rancher.corp.example.com/verify-auth"


def test_rancher_has_the_role_the_global_binding_and_the_setting(teams):
    role = teams.one("roleTemplate", name="deployer")
    assert (role["context"], role["roleTemplateIds"]) == ("project", ["read-only"])
    assert [(rule["resources"], rule["verbs"]) for rule in role["rules"]] == [(["deployments"], ["patch"])]
    assert teams.one("globalRoleBinding", groupPrincipalId=PLATFORM)["globalRoleId"] == "admin"
    assert teams.one("setting", id=SESSION)["value"] == "480"


def test_the_cluster_has_the_project_with_its_members_and_its_namespace(teams):
    project, deployer = teams.project("east", "payments"), teams.one("roleTemplate", name="deployer")["id"]
    assert teams.one("cluster", name="east")["labels"]["tier"] == "prod"
    assert project["resourceQuota"]["limit"].items() >= {"limitsCpu": "16", "limitsMemory": "64Gi"}.items()
    assert teams.members("east", "payments") == {(PAYMENTS, "project-member"), (ON_CALL, deployer)}
    namespace = teams.namespaces("east")["payments"]
    assert namespace["annotations"][PROJECT_ID] == project["id"]
    assert namespace["labels"]["pod-security.kubernetes.io/enforce"] == "restricted"
    assert teams.quota("east", "payments") == {"limits.cpu": "4", "limits.memory": "16Gi"}
    [limits] = teams.get("east", "limitranges", "--namespace", "payments")["items"]
    assert limits["spec"]["limits"][0]["default"] == {"cpu": "500m", "memory": "512Mi"}


def test_nothing_is_left_to_change_and_every_stack_is_skipped(lab, teams):
    lab.assert_up_to_date("--refresh")
    assert {layer["attempts"] for layer in lab.run("up").values()} == {0}
    assert teams.report("access")["ok"]


def test_a_new_cluster_with_the_label_gets_its_project_and_a_new_role_in_the_same_up(lab, teams):
    rule = {"apiGroups": [""], "resources": ["nodes"], "verbs": ["list"]}
    west = {"kind": "imported", "labels": {"tier": "prod"}, "bindings": {"ops": {"group": ON_CALL, "role": "nodes"}}}
    lab.change(rancher={"roles": {"nodes": {"context": "cluster", "rules": [rule]}}}, downstream={"west": west})
    lab.run("up")
    assert teams.namespaces("west")["payments"]["annotations"][PROJECT_ID] == teams.project("west", "payments")["id"]
    binding = teams.one("clusterRoleTemplateBinding", groupPrincipalId=ON_CALL)
    assert binding["roleTemplateId"] == teams.one("roleTemplate", name="nodes")["id"]


def test_taking_the_label_away_deletes_the_namespace_only_with_consent(lab, teams):
    lab.change(downstream={"west": {"labels": None}})
    plan = teams.report("preview", status=2)
    assert steps(plan["layers"])["delete projects.west.namespace.payments"]["needs"] == "projects.payments"
    [problem] = plan["problems"]
    assert "taking it off west" in problem["message"] and "namespaces (payments)" in problem["message"]

    lab.run("up", "--allow", "projects.payments")
    assert "tier" not in teams.one("cluster", name="west")["labels"]
    assert "payments" not in teams.namespaces("west")
    assert "payments" in teams.namespaces("east")


@pytest.mark.long
def test_an_existing_namespace_is_refused_until_it_is_adopted(lab, teams):
    teams.kubectl("east", "create", "namespace", "legacy")
    teams.kubectl("east", "label", "namespace", "legacy", "mesh=on")
    teams.kubectl("east", "annotate", "namespace", "legacy", f"{CREATOR}=u-abc12")
    lab.change(projects={"payments": {"namespaces": {"legacy": {}}}})
    assert "projects.east.namespace.legacy: legacy" in lab.run("up", status=2)["prod.projects.east"]["error"]
    lab.change(adopt={"projects.east.namespace.legacy": "legacy"})
    assert "Rancher would delete it with its project" in lab.run("up", status=2)["prod.projects.east"]["error"]

    teams.kubectl("east", "annotate", "namespace", "legacy", f"{CREATOR}-")
    lab.run("up")
    legacy = teams.namespaces("east")["legacy"]
    assert (legacy["annotations"][PROJECT_ID], legacy["labels"]["mesh"]) == (
        teams.project("east", "payments")["id"],
        "on",
    )
    lab.assert_up_to_date("--layer", "projects")


@pytest.mark.long
def test_drift_and_health_see_a_namespace_that_was_moved_by_hand(lab, teams):
    teams.kubectl("east", "annotate", "namespace", "legacy", f"{PROJECT_ID}-")
    assert "namespace legacy is not in the project payments" in str(teams.report("status", status=3))
    assert steps(lab.run("drift", status=3)).keys() == {"update projects.east.namespace.legacy"}
    lab.run("up", "--refresh", "--layer", "projects")
    assert teams.namespaces("east")["legacy"]["annotations"][PROJECT_ID] == teams.project("east", "payments")["id"]


@pytest.mark.long
def test_access_finds_a_grant_that_drift_cannot_see(lab, teams):
    project_id = teams.project("east", "payments")["id"]
    body = {"projectId": project_id, "roleTemplateId": "project-owner", "groupPrincipalId": ON_CALL}
    with client(lab, lab.outputs()) as rancher:
        binding = rancher.post("/v3/projectroletemplatebindings", json=body).json()
        [grant] = [one for one in teams.report("access", status=3)["grants"] if not one["managed"]]
        rancher.delete(f"/v3/projectroletemplatebindings/{binding['id']}")
    assert (grant["cluster"], grant["project"], grant["role"]) == ("east", "payments", "project-owner")


@pytest.mark.long
def test_a_member_is_revoked_while_the_cluster_is_down(lab, teams):
    lab.world.withhold("agents:east")
    with lab.changing(projects={"payments": {"members": {"developers": None}}}):
        lab.run("up", "--layer", "projects", status=1)
    lab.world.withhold()
    assert PAYMENTS not in dict(teams.members("east", "payments"))


@pytest.mark.long
def test_a_role_cannot_go_while_a_binding_has_it(lab, teams):
    with lab.changing(rancher={"roles": {"deployer": None}}):
        assert "no longer has deployer" in teams.refusals()["projects.payments.members.on-call.role"]
    with lab.changing(rancher={"roles": {"deployer": None}}, projects={"payments": {"members": {"on-call": None}}}):
        assert "still has bindings of it" in lab.run("up", status=2)["prod.rancher"]["error"]


@pytest.mark.long
def test_a_role_loses_what_it_no_longer_has_and_a_removed_setting_gets_its_default(lab, teams):
    roles = {"deployer": {"inherits": None}, "nodes": {"rules": None, "inherits": ["nodes-view"]}}
    lab.change(rancher={"roles": roles, "settings": None})
    lab.run("up")
    assert not teams.one("roleTemplate", name="deployer").get("roleTemplateIds")
    assert "nodes" not in str(teams.one("roleTemplate", name="nodes")["rules"])
    assert [teams.one("setting", id=name)["value"] for name in (SESSION, MAX_AGE)] == ["960", "3600"]


@pytest.mark.long
def test_destroy_keeps_the_namespaces_and_up_takes_them_back(lab, teams):
    teams.kubectl("east", "create", "namespace", "by-the-cli")
    project_id = teams.project("east", "payments")["id"]
    teams.kubectl("east", "annotate", "namespace", "by-the-cli", f"{PROJECT_ID}={project_id}", f"{CREATOR}=u-abc12")
    refused = teams.report("destroy", "--yes", "--layer", "projects", status=2)["problems"]
    assert any(
        "would delete these namespaces with it, and their workloads: by-the-cli." in one["message"] for one in refused
    )

    lab.run("destroy", "--layer", "projects", "--allow", "projects.east.project.payments")
    assert {"payments", "legacy"} <= teams.namespaces("east").keys()
    lab.run("up")
    assert teams.namespaces("east")["payments"]["annotations"][PROJECT_ID] == teams.project("east", "payments")["id"]


@pytest.mark.long
def test_the_provider_is_switched_and_removed_only_with_consent(lab, teams):
    unbound = {"projects": {"payments": {"members": None}}, "downstream": {"west": {"bindings": None}}}
    github = {"kind": "github", "issuer": None, "scopes": None, "allowed": ["github_team://42"]}
    lab.change(rancher={"auth": github, "globalBindings": None}, **unbound)
    assert "--allow rancher.auth" in teams.refusals()["rancher.auth.kind"]
    done = lab.run("up", "--allow", "rancher.auth")
    assert {"create rancher.auth.github", "delete rancher.auth.oidc"} <= steps(done).keys()
    assert teams.providers().keys() == {"local", "github"}
    lab.assert_up_to_date()

    lab.change(rancher={"auth": None})
    assert "deletes its users" in teams.refusals()["rancher.auth"]
    lab.run("up", "--allow", "rancher.auth")
    assert teams.providers().keys() == {"local"}
    assert "authRedirectUrl" not in lab.outputs()
