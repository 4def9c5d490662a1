"""Two teams get their projects on an imported cluster, in order from the first `up` to `destroy`."""

from itertools import product

import pytest

from .client import eventually, own_name
from .project import Project
from .servers import PREFIX

EDGE, READER, AUDITOR = own_name(), own_name(), own_name()
GROUP = "genericoidc_group://conformance"


@pytest.fixture(scope="module")
def people(rancher):
    users = {name: rancher.create_user("user-base") for name in ("payer", "searcher", "reader")}
    return {name: user | {"token": rancher.session_of(user)} for name, user in users.items()}


@pytest.fixture(scope="module")
def project(rancher, people, nodes, tmp_path_factory):
    server = rancher.server
    rule = {"apiGroups": [""], "resources": ["configmaps"], "verbs": ["get", "list"]}
    quotas = {"quota": {"pods": 20, "limitsMemory": "8Gi"}, "namespaceQuota": {"pods": 10, "limitsMemory": "4Gi"}}
    payments = {
        "clusterLabels": {"tier": "prod"},
        "members": {
            "developer": {"username": people["payer"]["username"]},
            "reader": {"userId": people["reader"]["id"], "role": READER},
            "owners": {"group": GROUP, "role": "project-owner"},
        },
        "defaultLimits": {"limitsMemory": "256Mi"},
        "namespaces": {"payments": {"podSecurity": "restricted"}, "reports": {}},
    }
    search = {
        "clusters": [EDGE],
        "members": {"developer": {"userId": people["searcher"]["id"]}},
        "namespaces": {"search": {}},
    }
    config = {
        "layout": "single",
        "disposable": True,
        "versions": {"rancher": rancher.version},
        "rancher": {
            "url": server.url,
            "caFile": server.ca_file and str(server.ca_file),
            "roles": {
                READER: {"context": "project", "rules": [rule]},
                AUDITOR: {"context": "global", "rules": [rule | {"resourceNames": [AUDITOR]}]},
            },
            "globalBindings": {"auditors": {"group": GROUP, "role": AUDITOR}},
        },
        "downstream": {EDGE: {"kind": "imported", "labels": {"tier": "prod"}}},
        "projects": {"payments": payments | quotas, "search": search | quotas},
    }
    rancher.callback(remove_leftovers, rancher)
    project = Project(tmp_path_factory.mktemp("teams"), server, config, {"rancherToken": rancher.token})
    server.expect_cluster()
    project.run("up", status=3)
    server.join(EDGE, project.outputs()["joinCommands"][EDGE])
    project.run("up")
    project.known = project.outputs()
    project.api = f"/k8s/clusters/{project.known['clusterIds'][EDGE]}/api/v1"
    return project


def own_objects(rancher):
    names = (EDGE, READER, AUDITOR)
    kinds = ("/v3/clusters", "/v3/globalroles", "/v3/roletemplates")
    return [f"{kind}/{one['id']}" for kind in kinds for one in rancher.list(kind) if one["name"] in names]


def remove_leftovers(rancher):
    for path in own_objects(rancher):
        rancher.remove(path)


def answers(rancher, status, method, path, person, body=None):
    """Wait for the status, because Rancher applies and caches permissions a moment late."""

    def check():
        assert rancher.send(method, path, body, token=person["token"]).status_code == status

    eventually(check, 60)


def has_quota(rancher, project, namespace, hard):
    def check():
        assert [
            one["spec"]["hard"] for one in rancher.get(f"{project.api}/namespaces/{namespace}/resourcequotas")["items"]
        ] == [hard]

    eventually(check, 60)


def test_a_member_works_in_their_project_and_is_refused_in_another(project, rancher, people):
    ours, theirs = (f"{project.api}/namespaces/{name}/configmaps" for name in ("reports", "search"))
    body = {"metadata": {"name": "work"}}
    answers(rancher, 201, "POST", ours, people["payer"], body)
    answers(rancher, 200, "GET", theirs, people["searcher"])
    assert rancher.status(theirs, token=people["payer"]["token"]) == 403
    assert rancher.send("POST", theirs, body, token=people["payer"]["token"]).status_code == 403
    assert rancher.status(ours, token=people["searcher"]["token"]) == 403


def test_a_custom_role_gives_its_rules_and_no_more(project, rancher, people):
    answers(rancher, 200, "GET", f"{project.api}/namespaces/payments/configmaps", people["reader"])
    assert rancher.status(f"{project.api}/namespaces/payments/secrets", token=people["reader"]["token"]) == 403


def test_a_namespace_has_its_quota_its_limits_and_its_level(project, rancher):
    has_quota(rancher, project, "payments", {"pods": "10", "limits.memory": "4Gi"})
    [limits] = rancher.get(f"{project.api}/namespaces/payments/limitranges")["items"]
    assert limits["spec"]["limits"][0]["default"] == {"memory": "256Mi"}
    labels = rancher.get(f"{project.api}/namespaces/payments")["metadata"]["labels"]
    assert labels["pod-security.kubernetes.io/enforce"] == "restricted"


def test_nothing_is_left_to_change(project):
    assert project.run("preview")["steps"] == project.run("drift")["steps"] == []


def test_access_marks_only_the_grant_that_was_made_by_hand(project, rancher, people):
    project_id, user_id = project.known["projectIds"][EDGE]["search"], people["payer"]["id"]
    body = {"projectId": project_id, "userId": user_id, "roleTemplateId": "read-only"}
    binding = rancher.call("POST", "/v3/projectroletemplatebindings", body)
    grants = [one for one in project.cli("access", "dev", status=3)["grants"] if one["cluster"] == EDGE]
    rancher.remove(f"/v3/projectroletemplatebindings/{binding['id']}")
    assert [(one["project"], one["role"]) for one in grants if not one["managed"]] == [("search", "read-only")]
    assert "projects.payments.members.reader" in [one["source"] for one in grants]


def test_a_namespace_moves_with_its_contents_while_its_old_project_shrinks(project, rancher, people):
    smaller = {"quota": {"pods": 5}, "namespaceQuota": {"pods": 5}, "namespaces": {"reports": None}}
    project.change(
        projects={"payments": smaller, "search": {"namespaces": {"reports": {}}, "defaultLimits": {"limitsCpu": 1}}}
    )
    project.run("up")

    has_quota(rancher, project, "payments", {"pods": "5", "limits.memory": "4Gi"})
    work = f"{project.api}/namespaces/reports/configmaps/work"
    answers(rancher, 200, "GET", work, people["searcher"])
    answers(rancher, 403, "GET", work, people["payer"])
    assert project.run("drift")["steps"] == project.run("preview")["steps"] == []


def test_a_namespace_is_deleted_only_with_consent_and_limits_can_be_removed(project, rancher):
    unlimited = {"quota": None, "namespaceQuota": None, "defaultLimits": None}
    project.change(projects={"search": {"namespaces": {"reports": None}, **unlimited}, "payments": unlimited})
    [problem] = project.cli("up", "dev", "--yes", status=2)["problems"]
    assert rancher.status(f"{project.api}/namespaces/reports") == 200

    project.run("up", "--allow", problem["setting"])
    assert rancher.status(f"{project.api}/namespaces/reports") == 404

    def is_unlimited():
        for namespace, kind in product(("payments", "search"), ("resourcequotas", "limitranges")):
            assert rancher.get(f"{project.api}/namespaces/{namespace}/{kind}")["items"] == []

    eventually(is_unlimited, 60)


def test_a_role_goes_with_its_member_in_one_run(project, rancher, people):
    project.change(rancher={"roles": {READER: None}}, projects={"payments": {"members": {"reader": None}}})
    project.run("up")
    assert rancher.list(f"/v3/projectroletemplatebindings?userId={people['reader']['id']}") == []
    answers(rancher, 403, "GET", f"{project.api}/namespaces/payments/configmaps", people["reader"])


def test_sign_in_and_settings_are_set_and_undone(project, rancher):
    if not rancher.server.is_disposable:
        pytest.skip(f"It changes Rancher's sign-in and settings. Set {PREFIX}DISPOSABLE.")
    values = {"ui-pl": "conformance", "auth-user-info-max-age-seconds": "600"}
    if rancher.minor >= (2, 15):  # each is refused beside the other's default
        values |= {"crt-default-ttl-minutes": "120", "crt-default-grace-period-minutes": "30"}
    auth = {"kind": "oidc", "issuer": "https://localhost:9", "clientId": "conformance"}
    project.set_secret("authClientSecret", "made-up-secret")
    project.change(rancher={"auth": auth, "settings": values})
    project.run("up")
    config = rancher.get("/v3/authconfigs/genericoidc")
    assert (config["enabled"], config["accessMode"], config["allowedPrincipalIds"]) == (True, "restricted", [GROUP])
    assert {name: rancher.get(f"/v3/settings/{name}")["value"] for name in values} == values
    assert rancher.session_of(rancher.user)
    assert project.run("drift")["steps"] == []

    unbound = {"payments": {"members": {"owners": None}}}
    project.change(rancher={"auth": None, "settings": None, "globalBindings": None}, projects=unbound)
    project.run("up", "--allow", "rancher.auth")
    assert not rancher.get("/v3/authconfigs/genericoidc")["enabled"]
    for setting in (rancher.get(f"/v3/settings/{name}") for name in values):
        assert setting["value"] == setting["default"]


def test_destroy_keeps_the_namespaces_and_leaves_nothing_in_rancher(project, rancher):
    done = project.run("destroy")
    assert {step["operation"] for step in done["steps"] if step["type"].endswith(":Namespace")} == {"forget"}

    def gone():
        assert own_objects(rancher) == []

    eventually(gone, 60)
