import httpx
import pytest

from ranchstack.sandbox.world.rancher.teams.quantities import total
from tests.sandbox.world.fakes import HOST, SmallWorld
from tests.sandbox.world.test_rancher import BINDINGS, DECLARED, administrator, declare, managed

pytestmark = pytest.mark.anyio

GITHUB = {"type": "githubConfig", "enabled": True, "clientId": "app", "clientSecret": "hush", "accessMode": "required"}
GLOBAL_BINDINGS, MEMBERS = "/v3/globalrolebindings", "/v3/projectroletemplatebindings"


async def listed(rancher: httpx.AsyncClient, path: str, field: str) -> set[str]:
    return {found[field] for found in (await rancher.get(path)).json()["data"] if found.get(field)}


async def test_an_auth_config_hides_its_secret_and_is_reset_when_disabled(small: SmallWorld) -> None:
    rancher = await administrator(small)
    blank = (await rancher.get("/v3/authconfigs/github")).json()
    assert (blank["type"], blank["enabled"], blank["actions"]) == ("githubConfig", False, {})
    await rancher.put(blank["links"]["self"], json=GITHUB)
    enabled = await rancher.get(blank["links"]["self"])
    assert (enabled.json()["clientId"], "hush" in enabled.text) == ("app", False)
    assert "hush" in str(small.servers.ranchers.objects(HOST, "authConfig"))
    await rancher.post(enabled.json()["actions"]["disable"])
    assert (await rancher.get("/v3/authconfigs/github")).json() == blank


async def test_disabling_a_provider_deletes_its_users_tokens_and_bindings(small: SmallWorld) -> None:
    rancher, server = await administrator(small), small.servers.ranchers.started_at(HOST)
    [admin] = server.users.where(username="admin")
    await rancher.put("/v3/authconfigs/github", json=GITHUB)
    project = (await rancher.post("/v3/projects", json={"clusterId": "local", "name": "shop"})).json()["id"]
    for group in ("github_team://1", "okta_group://1"):
        await rancher.post(GLOBAL_BINDINGS, json={"globalRoleId": "user", "groupPrincipalId": group})
        await rancher.post(MEMBERS, json={"projectId": project, "roleTemplateId": "view", "groupPrincipalId": group})
    binding = {"clusterId": "local", "roleTemplateId": "nodes-view", "userPrincipalId": "github_user://2"}
    admin["principalIds"].append("github_user://3")
    session = {"Authorization": f"Bearer {server.tokens.session(admin['id'], '', 'github')['token']}"}
    assert (await rancher.post("/v3/tokens", json={}, headers=session)).json()["authProvider"] == "github"
    assert (await rancher.post(BINDINGS, json=binding, headers=session)).is_success
    assert len(await listed(rancher, "/v3/users", "id")) == 2

    await rancher.post("/v3/githubConfigs/github?action=disable")

    assert await listed(rancher, "/v3/users", "id") == {admin["id"]}
    assert admin["principalIds"] == [f"local://{admin['id']}"]
    assert await listed(rancher, "/v3/tokens", "authProvider") == {"local"}
    assert await listed(rancher, BINDINGS, "id") == set()
    for path in (GLOBAL_BINDINGS, MEMBERS):
        assert await listed(rancher, path, "groupPrincipalId") == {"okta_group://1"}


async def test_the_default_admin_has_a_labelled_binding(small: SmallWorld) -> None:
    [binding] = (await (await administrator(small)).get(GLOBAL_BINDINGS)).json()["data"]
    assert binding["globalRoleId"] == "admin"
    assert binding["labels"]["authz.management.cattle.io/bootstrapping"] == "admin-user"


async def test_a_built_in_role_can_only_be_locked(small: SmallWorld) -> None:
    rancher = await administrator(small)
    assert (await rancher.put("/v3/roletemplates/read-only", json={"roleTemplateIds": ["edit"]})).status_code == 400
    assert (await rancher.put("/v3/roletemplates/read-only", json={"locked": True})).json()["locked"]


async def test_a_project_binding_cannot_be_removed_after_its_role(small: SmallWorld) -> None:
    rancher = await administrator(small)
    project = (await rancher.post("/v3/projects", json={"clusterId": "local", "name": "shop"})).json()
    role = (await rancher.post("/v3/roletemplates", json={"name": "deployer", "context": "project"})).json()
    body = {"projectId": project["id"], "roleTemplateId": role["id"], "groupPrincipalId": "github_team://1"}
    binding = (await rancher.post(MEMBERS, json=body)).json()
    assert (await rancher.delete(role["links"]["self"])).is_success
    assert (await rancher.delete(binding["links"]["self"])).status_code == 500


async def test_projects_and_their_bindings_go_with_their_cluster_and_start_no_api_server(small: SmallWorld) -> None:
    rancher = await administrator(small)
    cluster = (await rancher.post("/v3/clusters", json={"name": "apps"})).json()
    await rancher.post("/v3/projects", json={"clusterId": cluster["id"], "name": "shop"})
    assert (len(await listed(rancher, MEMBERS, "id")), len(list(small.servers.clusters))) == (1, 1)
    await rancher.delete(cluster["links"]["self"])
    assert await listed(rancher, "/v3/projects", "clusterId") == {"local"}
    assert await listed(rancher, MEMBERS, "id") == await listed(rancher, BINDINGS, "id") == set()


async def test_a_provisioned_clusters_labels_are_copied_to_its_record(small: SmallWorld) -> None:
    rancher = await administrator(small)
    declared = await declare(rancher)
    for labels in ({"tier": "prod", "zone": "east"}, {"tier": "test"}):
        await rancher.put(
            f"{DECLARED}/fleet-default/apps", json={"metadata": {"labels": labels}, "spec": declared.json()["spec"]}
        )
        assert (await managed(rancher, declared))["labels"] == {"provider.cattle.io": "rke2", **labels}


def test_sums_of_quantities_have_the_canonical_form() -> None:
    limits = [
        {"cpu": "0.5", "memory": "512Mi", "pods": "999", "none": "0"},
        {"cpu": "1", "memory": "1.5Gi", "pods": "1"},
    ]
    assert total(limits) == {"cpu": "1500m", "memory": "2Gi", "pods": "1k", "none": "0"}
