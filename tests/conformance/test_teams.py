"""These tests cover roles, bindings, projects and their namespaces, all in one imported cluster."""

import json

import pytest

from .client import eventually, own_name
from .test_clusters import connected, registration

PROJECTS, ROLES, MEMBERS = "/v3/projects", "/v3/roletemplates", "/v3/projectroletemplatebindings"
GLOBAL_ROLES, GLOBAL_BINDINGS = "/v3/globalroles", "/v3/globalrolebindings"
PROJECT_ID, QUOTA = "field.cattle.io/projectId", "field.cattle.io/resourceQuota"
CONTAINER_LIMIT = "field.cattle.io/containerDefaultResourceLimit"
READ_SECRETS = {"apiGroups": [""], "resources": ["secrets"], "verbs": ["get", "list"]}
GROUP = "github_team://conformance"


def becomes(read, expected):
    def check():
        assert read() == expected

    eventually(check, 60)


def refusal(reply):
    assert not reply.is_success, reply.text
    return reply.status_code, reply.json()["message"]


def quotas(project, namespace):
    return {"resourceQuota": {"limit": project}, "namespaceDefaultResourceQuota": {"limit": namespace}}


def amounts(limit):
    """Rancher adds a `type` to each nested object."""
    return {name: quantity for name, quantity in (limit or {}).items() if name != "type"}


class Imported:
    def __init__(self, rancher):
        rancher.server.expect_cluster()
        labels = {"conformance": "first", "tier": "test"}
        created = rancher.create("/v3/clusters", {"type": "cluster", "name": own_name(), "labels": labels})
        self.rancher, self.id, self.path = rancher, created["id"], f"/v3/clusters/{created['id']}"
        rancher.server.join(created["name"], registration(rancher, self.id)["command"])
        connected(rancher, self.id)
        self.namespaces = f"/k8s/clusters/{self.id}/api/v1/namespaces"

    def project(self, **fields):
        return Project(self, fields)


class Project:
    def __init__(self, cluster, fields):
        self.cluster, self.rancher = cluster, cluster.rancher
        self.fields = {"clusterId": cluster.id, "name": own_name()}
        self.id = self.rancher.create(PROJECTS, self.fields | fields)["id"]
        self.path = f"{PROJECTS}/{self.id}"
        # It is active at once. If it is deleted before these controllers have seen it, nothing of it is cleaned up.
        controllers = ("mgmt-project-rbac-remove", f"project-namespace-auth_{cluster.id}")
        for controller in controllers:
            becomes(lambda key=f"lifecycle.cattle.io/create.{controller}": self.read()["annotations"].get(key), "true")

    def read(self):
        return self.rancher.get(self.path)

    def replace(self, **fields):
        """The Terraform provider updates a project in this way."""
        return self.rancher.send("PUT", f"{self.path}?_replace=true", self.fields | fields)

    def used(self):
        return amounts(self.read()["resourceQuota"].get("usedLimit"))

    def bind(self, role, **subject):
        return self.rancher.create(MEMBERS, {"projectId": self.id, "roleTemplateId": role, **subject})

    def namespace(self, annotations=None):
        return Namespace(self.cluster, {PROJECT_ID: self.id, **(annotations or {})})


class Namespace:
    """It is created through the Kubernetes API."""

    def __init__(self, cluster, annotations):
        self.rancher, name = cluster.rancher, own_name()
        self.path = f"{cluster.namespaces}/{name}"
        self.role_bindings = self.path.replace("/api/", "/apis/rbac.authorization.k8s.io/") + "/rolebindings"
        body = {"metadata": {"name": name, "annotations": annotations}}
        eventually(lambda: self.rancher.call("POST", cluster.namespaces, body), 60)
        self.rancher.callback(self.rancher.send, "DELETE", self.path)
        becomes(lambda: self.condition("ResourceQuotaInit"), "True")

    def annotations(self):
        return self.rancher.get(self.path)["metadata"].get("annotations") or {}

    def label(self):
        return self.rancher.get(self.path)["metadata"]["labels"].get(PROJECT_ID)

    def condition(self, kind):
        found = json.loads(self.annotations().get("cattle.io/status") or "{}").get("Conditions") or []
        return next((one["Status"] for one in found if one["Type"] == kind), None)

    def annotate(self, annotations):
        self.rancher.update(self.path, lambda namespace: namespace["metadata"]["annotations"].update(annotations))

    def quotas(self):
        return [one["spec"]["hard"] for one in self.rancher.get(f"{self.path}/resourcequotas")["items"]]

    def container_limits(self):
        return [one["spec"]["limits"][0]["default"] for one in self.rancher.get(f"{self.path}/limitranges")["items"]]


@pytest.fixture(scope="module")
def cluster(rancher, nodes):
    return Imported(rancher)


def new_role(rancher, **fields):
    role = rancher.create(ROLES, {"name": own_name(), "context": "project", "rules": [READ_SECRETS], **fields})
    return role["id"]


def new_member(project, role):
    """Return the session of a new user with this role in the project, and its binding."""
    user = project.rancher.create_user("user-base")
    return project.rancher.session_of(user), project.bind(role, userId=user["id"])


def test_an_update_replaces_a_clusters_labels_except_those_under_cattle_io(rancher, cluster):
    before = rancher.get(cluster.path)
    assert (before["labels"]["tier"], before["labels"]["cattle.io/creator"]) == ("test", "norman")
    labels = {"conformance": "second", "conformance.cattle.io/new": "ignored"}
    after = rancher.call("PUT", cluster.path, {"name": before["name"], "labels": labels})["labels"]
    after.pop("provider.cattle.io", None)  # a controller sets it on the distributions that it recognises
    assert after == {"conformance": "second", "cattle.io/creator": "norman"}


def test_built_in_roles_have_a_context(rancher):
    roles = {role["id"]: role for role in rancher.list(ROLES)}
    names = ("cluster-owner", "nodes-view", "project-owner", "project-member", "read-only", "workloads-manage")
    assert [roles[name]["context"] for name in names] == ["cluster"] * 2 + ["project"] * 4
    assert all(roles[name]["builtin"] for name in names)
    assert rancher.get(f"{GLOBAL_ROLES}/user-base")["builtin"] is True


def test_a_role_gets_a_generated_id_and_its_name_need_not_be_unique(rancher):
    name = own_name()
    first, second = new_role(rancher, name=name), new_role(rancher, name=name)
    assert (first[:3], first != second) == ("rt-", True)
    shown = rancher.get(f"{ROLES}/{first}")
    assert (shown["name"], shown["builtin"], shown["locked"]) == (name, False, False)


@pytest.mark.parametrize("missing", ["apiGroups", "resources", "verbs"])
def test_a_rule_needs_groups_resources_and_verbs(rancher, missing):
    role = {"name": own_name(), "context": "project", "rules": [{**READ_SECRETS, missing: []}]}
    status, message = refusal(rancher.send("POST", ROLES, role))
    assert (status, missing in message) == (400, True)


def test_an_inherited_role_cannot_be_deleted_or_inherit_its_heir(rancher):
    parent = new_role(rancher)
    heir = eventually(lambda: new_role(rancher, roleTemplateIds=[parent]), 30)
    assert "Circular" in refusal(rancher.send("PUT", f"{ROLES}/{parent}", {"roleTemplateIds": [heir]}))[1]
    assert refusal(rancher.send("DELETE", f"{ROLES}/{parent}"))[0] == 409


def test_a_global_role_inherits_only_cluster_roles_and_keeps_them_from_deletion(rancher):
    body = {"name": own_name(), "inheritedClusterRoles": ["project-member"]}
    assert refusal(rancher.send("POST", GLOBAL_ROLES, body))[0] == 400
    template = new_role(rancher, context="cluster")
    role = eventually(lambda: rancher.create(GLOBAL_ROLES, body | {"inheritedClusterRoles": [template]}), 30)
    assert (role["id"][:3], role["newUserDefault"], role["inheritedClusterRoles"]) == ("gr-", False, [template])
    assert refusal(rancher.send("DELETE", f"{ROLES}/{template}"))[0] == 400


def test_a_global_binding_has_one_subject_may_be_a_duplicate_and_goes_with_its_role(rancher):
    role = rancher.create(GLOBAL_ROLES, {"name": own_name()})["id"]
    body = {"globalRoleId": role, "groupPrincipalId": GROUP}
    assert refusal(rancher.send("POST", GLOBAL_BINDINGS, body | {"userId": rancher.user["id"]}))[0] == 422
    first, second = (eventually(lambda: rancher.create(GLOBAL_BINDINGS, body), 30) for _ in range(2))
    assert (first["groupPrincipalId"], first.get("userId"), first["id"] != second["id"]) == (GROUP, None, True)
    rancher.remove(f"{GLOBAL_ROLES}/{role}")
    rancher.await_removal(f"{GLOBAL_BINDINGS}/{first['id']}")


def test_a_cluster_starts_with_two_projects_and_system_cannot_be_deleted(rancher, cluster):
    projects = {one["name"]: one["id"] for one in rancher.list(f"{PROJECTS}?clusterId={cluster.id}")}
    assert refusal(rancher.send("DELETE", f"{PROJECTS}/{projects['System']}"))[0] == 405

    def project_of(name):
        return rancher.get(f"{cluster.namespaces}/{name}")["metadata"].get("annotations", {}).get(PROJECT_ID)

    becomes(lambda: (project_of("default"), project_of("kube-system")), (projects["Default"], projects["System"]))


def test_a_projects_name_need_not_be_unique(cluster):
    name = own_name()
    assert cluster.project(name=name).id != cluster.project(name=name).id


def test_the_creator_owns_a_project_and_no_subject_gets_one_role_twice(rancher, cluster):
    project = cluster.project()

    def bound():
        found = rancher.list(f"{MEMBERS}?projectId={project.id}")
        return [(one["name"], one["userId"], one["roleTemplateId"]) for one in found]

    becomes(bound, [("creator-project-owner", rancher.user["id"], "project-owner")])
    body = {"projectId": project.id, "roleTemplateId": "project-owner"}
    assert refusal(rancher.send("POST", MEMBERS, body | {"userId": rancher.user["id"]}))[0] == 409
    binding = project.bind("project-owner", groupPrincipalId=GROUP)
    assert binding["id"].startswith(project.id.replace(":", "-") + ":prtb-")
    assert refusal(rancher.send("POST", MEMBERS, body | {"groupPrincipalId": GROUP}))[0] == 409


def test_a_local_user_cannot_bind_another_providers_user_by_its_principal(rancher, cluster):
    body = {"projectId": cluster.project().id, "roleTemplateId": "read-only"}
    assert refusal(rancher.send("POST", MEMBERS, body | {"userPrincipalId": f"github_user://{own_name()}"}))[0] == 500


def test_an_update_of_a_bindings_role_succeeds_and_changes_nothing(rancher, cluster):
    binding = cluster.project().bind("read-only", groupPrincipalId=GROUP)
    updated = rancher.call("PUT", f"{MEMBERS}/{binding['id']}", {"roleTemplateId": "project-member"})
    assert updated["roleTemplateId"] == "read-only"


def test_a_cluster_role_or_a_locked_one_cannot_be_bound_in_a_project(rancher, cluster):
    body = {"projectId": cluster.project().id, "groupPrincipalId": GROUP}
    for role, word in (("cluster-member", "context"), (new_role(rancher, locked=True), "locked")):
        status, message = refusal(rancher.send("POST", MEMBERS, body | {"roleTemplateId": role}))
        assert (status, word in message) == (422, True)


@pytest.mark.parametrize(
    ("fields", "status"),
    [
        ({"resourceQuota": {"limit": {"pods": "4"}}}, 422),
        (quotas({"pods": "4", "secrets": "4"}, {"pods": "2"}), 422),
        (quotas({"limitsMemory": "1Gi"}, {"limitsMemory": "1025Mi"}), 422),
        ({"containerDefaultResourceLimit": {"requestsCpu": "1", "limitsCpu": "500m"}}, 400),
    ],
    ids=["no default", "other resources", "default too large", "request above limit"],
)
def test_limits_that_disagree_are_refused(rancher, cluster, fields, status):
    assert refusal(rancher.send("POST", PROJECTS, {"clusterId": cluster.id, "name": own_name(), **fields}))[0] == status


def test_a_namespace_gets_the_default_quota_written_back_and_then_keeps_it(cluster):
    project = cluster.project(**quotas({"limitsCpu": "4", "pods": "9"}, {"limitsCpu": "1000m", "pods": "2"}))
    namespace = project.namespace()
    becomes(namespace.quotas, [{"limits.cpu": "1", "pods": "2"}])
    assert namespace.annotations()[QUOTA] == '{"limit":{"pods":"2","limitsCpu":"1000m"}}'
    assert namespace.condition("ResourceQuotaValidated") == "True"
    becomes(namespace.label, project.id.partition(":")[2])
    becomes(project.used, {"limitsCpu": "1", "pods": "2"})

    assert project.replace(**quotas({"limitsCpu": "4", "pods": "9"}, {"limitsCpu": "500m", "pods": "3"})).is_success
    project.namespace()
    becomes(project.used, {"limitsCpu": "1500m", "pods": "5"})
    assert namespace.quotas() == [{"limits.cpu": "1", "pods": "2"}]


def test_a_namespaces_own_quota_is_completed_and_loses_what_the_project_does_not_limit(cluster):
    project = cluster.project(**quotas({"secrets": "9", "pods": "9"}, {"secrets": "2", "pods": "2"}))
    namespace = project.namespace({QUOTA: json.dumps({"limit": {"secrets": "5", "services": "1"}})})
    becomes(namespace.quotas, [{"pods": "2", "secrets": "5"}])
    assert namespace.annotations()[QUOTA] == '{"limit":{"pods":"2","secrets":"5"}}'


def test_a_quota_that_does_not_fit_is_accepted_and_shows_only_in_a_condition(cluster):
    project = cluster.project(**quotas({"pods": "3"}, {"pods": "2"}))
    first, second = project.namespace(), project.namespace()
    becomes(second.quotas, [{"pods": "0"}])
    assert second.condition("ResourceQuotaValidated") == "False"
    becomes(project.used, {"pods": "2"})

    assert project.replace(**quotas({"pods": "4"}, {"pods": "2"})).is_success
    becomes(second.quotas, [{"pods": "2"}])
    first.annotate({QUOTA: '{"limit":{"pods":"3"}}'})
    becomes(lambda: first.condition("ResourceQuotaValidated"), "False")
    assert first.quotas() == [{"pods": "2"}]


def test_a_projects_quota_must_cover_its_namespaces_and_can_be_removed(cluster):
    project = cluster.project(**quotas({"pods": "4"}, {"pods": "2"}))
    namespace, _ = project.namespace(), project.namespace()
    becomes(project.used, {"pods": "4"})
    assert "below the used limit" in refusal(project.replace(**quotas({"pods": "3"}, {"pods": "1"})))[1]
    wider = quotas({"pods": "4", "secrets": "3"}, {"pods": "2", "secrets": "2"})
    assert "when applied to all namespaces" in refusal(project.replace(**wider))[1]

    assert project.replace().is_success
    assert not project.read().get("resourceQuota")
    becomes(lambda: (namespace.quotas(), namespace.annotations().get(QUOTA)), ([], None))


def test_a_namespace_keeps_the_container_limit_that_it_first_got(cluster):
    project = cluster.project(containerDefaultResourceLimit={"limitsCpu": "500m"})
    namespace = project.namespace()
    becomes(namespace.container_limits, [{"cpu": "500m"}])
    becomes(lambda: namespace.annotations().get(CONTAINER_LIMIT), '{"limitsCpu":"500m"}')
    assert project.replace(containerDefaultResourceLimit={"limitsCpu": "1", "limitsMemory": "1Gi"}).is_success
    becomes(namespace.container_limits, [{"cpu": "500m", "memory": "1Gi"}])


def test_a_namespace_that_moves_takes_up_and_frees_its_projects_quota(cluster):
    free, limited = cluster.project(), cluster.project(**quotas({"pods": "4"}, {"pods": "2"}))
    namespace = free.namespace()
    namespace.annotate({PROJECT_ID: limited.id})
    becomes(namespace.label, limited.id.partition(":")[2])
    becomes(lambda: (namespace.quotas(), limited.used()), ([{"pods": "2"}], {"pods": "2"}))
    namespace.annotate({PROJECT_ID: free.id})
    becomes(lambda: (namespace.quotas(), limited.used()), ([], {}))


def test_a_member_uses_its_projects_namespaces_and_no_others(rancher, cluster):
    ours, theirs = cluster.project(), cluster.project()
    inside, outside = ours.namespace(), theirs.namespace()
    token, binding = new_member(ours, "project-member")
    becomes(lambda: rancher.status(f"{inside.path}/secrets", token=token), 200)
    becomes(lambda: rancher.status(inside.path, token=token), 200)
    rancher.call("POST", f"{inside.path}/configmaps", {"metadata": {"name": own_name()}}, token=token)
    for path in (outside.path, f"{outside.path}/configmaps", cluster.namespaces):
        assert rancher.status(path, token=token) == 403

    outside.annotate({PROJECT_ID: ours.id})
    inside.annotate({PROJECT_ID: theirs.id})
    becomes(lambda: [rancher.status(f"{one.path}/secrets", token=token) for one in (outside, inside)], [200, 403])
    rancher.remove(f"{MEMBERS}/{binding['id']}")
    becomes(lambda: rancher.status(f"{outside.path}/secrets", token=token), 403)


def test_a_read_only_member_cannot_write_or_read_secrets(rancher, cluster):
    project = cluster.project()
    path, (token, _) = project.namespace().path, new_member(project, "read-only")
    becomes(lambda: rancher.status(f"{path}/configmaps", token=token), 200)
    assert (
        rancher.send("POST", f"{path}/configmaps", {"metadata": {"name": own_name()}}, token=token).status_code == 403
    )
    assert rancher.status(f"{path}/secrets", token=token) == 403


def test_a_custom_role_gives_its_rules_and_those_that_it_inherits(rancher, cluster):
    role, project = new_role(rancher, roleTemplateIds=["services-view"]), cluster.project()
    path, (token, _) = project.namespace().path, new_member(project, role)

    def readable():
        kinds = ("secrets", "services", "configmaps")
        return [kind for kind in kinds if rancher.status(f"{path}/{kind}", token=token) == 200]

    becomes(readable, ["secrets", "services"])
    rancher.call("PUT", f"{ROLES}/{role}", {"rules": [{**READ_SECRETS, "resources": ["configmaps"]}]})
    becomes(readable, ["services", "configmaps"])


def test_deleting_a_project_deletes_only_the_namespaces_that_name_a_creator(rancher, cluster):
    project = cluster.project()
    kept, deleted = project.namespace(), project.namespace({"field.cattle.io/creatorId": rancher.user["id"]})
    binding = project.bind("read-only", groupPrincipalId=GROUP)
    becomes(lambda: GROUP in rancher.send("GET", kept.role_bindings).text, True)
    becomes(kept.label, project.id.partition(":")[2])
    rancher.remove(project.path)
    becomes(lambda: rancher.status(f"{MEMBERS}/{binding['id']}"), 404)
    becomes(lambda: rancher.status(deleted.path), 404)
    assert (kept.annotations().get(PROJECT_ID), kept.label()) == (None, project.id.partition(":")[2])
