import asyncio
from typing import Any

import httpx
import pytest

from ranchstack.sandbox.world import BusyRancher, ShortJoinTokens, ShortTokens
from ranchstack.sandbox.world.documents import Document
from tests.sandbox.world.fakes import FIRST_PASSWORD, HOST, SmallWorld, start_rancher_pod

pytestmark = pytest.mark.anyio

DECLARED = "/k8s/clusters/local/v1/provisioning.cattle.io.clusters"
BINDINGS = "/v3/clusterroletemplatebindings"


async def log_in(client: httpx.AsyncClient, password: str = FIRST_PASSWORD) -> httpx.Response:
    body = {"username": "admin", "password": password}
    return await client.post("/v3-public/localProviders/local?action=login", json=body)


async def administrator(small: SmallWorld, host: str = HOST, **pod: Any) -> httpx.AsyncClient:
    await small.install_rancher(await small.cluster(host), host, **pod)
    client = small.client(host)
    client.headers["Authorization"] = f"Bearer {(await log_in(client)).json()['token']}"
    return client


async def declare(rancher: httpx.AsyncClient, name: str = "apps", **rke_config: Any) -> httpx.Response:
    spec = {"kubernetesVersion": "v1.34.9+rke2r1", "rkeConfig": rke_config}
    return await rancher.post(DECLARED, json={"metadata": {"namespace": "fleet-default", "name": name}, "spec": spec})


async def managed(rancher: httpx.AsyncClient, declared: httpx.Response) -> Document:
    return dict((await rancher.get(f"/v3/clusters/{declared.json()['status']['clusterName']}")).json())


async def test_the_first_password_is_invalid_once_changed_even_across_a_restart(small: SmallWorld) -> None:
    api = await small.cluster()
    await small.install_rancher(api)
    rancher = small.client(HOST)
    rancher.headers["Authorization"] = f"Bearer {(await log_in(rancher)).json()['token']}"
    action = (await rancher.get("/v3/users?username=admin")).json()["data"][0]["actions"]["setpassword"]
    assert (await rancher.post(action, json={"newPassword": "short"})).status_code == 422
    await rancher.post(action, json={"newPassword": "long enough to pass"})
    start_rancher_pod(api)
    await small.reconcile()
    assert (await log_in(rancher)).json()["code"] == "Unauthorized"
    assert (await log_in(rancher, "long enough to pass")).status_code == 201


async def test_a_token_needs_its_secret_and_its_own_rancher(small: SmallWorld) -> None:
    dev, prod = await administrator(small), await administrator(small, "prod.example.com")
    token = dev.headers["Authorization"]
    assert (await dev.get("/v3")).status_code == 200
    assert (await dev.get("/v3", headers={"Authorization": token + "x"})).status_code == 401
    assert (await prod.get("/v3", headers={"Authorization": token})).status_code == 401


async def test_tokens_have_a_maximum_ttl_and_expire(small: SmallWorld) -> None:
    rancher = await administrator(small)
    assert (await rancher.post("/v3/tokens", json={"ttl": 0})).json()["ttl"] == 90 * 86_400_000
    small.servers.scenario.inject([ShortTokens(0.05)])
    token = (await rancher.post("/v3/tokens", json={})).json()
    await asyncio.sleep(0.06)
    shown = (await rancher.get(token["links"]["self"])).json()
    assert shown["expired"]
    assert "token" not in shown
    assert (await rancher.get("/v3", headers={"Authorization": f"Bearer {token['token']}"})).status_code == 401


async def test_a_cluster_is_active_only_once_nodes_join_and_they_stay(small: SmallWorld) -> None:
    rancher = await administrator(small)
    await small.commands.withhold(["nodes"])
    declared = await declare(rancher)
    cluster = await managed(rancher, declared)
    nodes = f"/v3/nodes?clusterId={cluster['id']}"
    assert cluster["state"] == "updating"
    assert all(condition["status"] != "True" for condition in cluster["conditions"])
    assert (await rancher.get(nodes)).json()["data"] == []
    assert (await rancher.get(f"/k8s/clusters/{cluster['id']}/version")).status_code == 503

    await small.commands.withhold([])
    await small.commands.withhold(["nodes"])
    assert (await managed(rancher, declared))["state"] == "active"
    assert [node["state"] for node in (await rancher.get(nodes)).json()["data"]] == ["active"] * 3


async def test_machines_are_listed_before_the_agent_connects_and_nodes_only_after(small: SmallWorld) -> None:
    rancher = await administrator(small)
    await small.commands.withhold(["agents"])
    cluster = await managed(rancher, await declare(rancher))
    machines = (await rancher.get("/v1/cluster.x-k8s.io.machines")).json()["data"]
    assert [machine["metadata"]["labels"]["rke.cattle.io/etcd-role"] for machine in machines] == ["true"] * 3
    assert (await rancher.get(f"/v3/nodes?clusterId={cluster['id']}")).json()["data"] == []


async def test_an_imported_cluster_is_pending_then_waiting_then_active_then_unavailable(small: SmallWorld) -> None:
    rancher, states = await administrator(small), []
    await small.commands.withhold(["nodes"])
    path = (await rancher.post("/v3/clusters", json={"name": "edge"})).json()["links"]["self"]
    for withheld in (["nodes"], ["agents"], [], ["agents"]):
        await small.commands.withhold(withheld)
        states.append((await rancher.get(path)).json()["state"])
    assert states == ["pending", "waiting", "active", "unavailable"]


async def test_an_upgrade_starts_after_its_write_and_finishes_when_the_nodes_have_applied_it(small: SmallWorld) -> None:
    rancher = await administrator(small)
    declared = await declare(rancher)

    async def shown() -> tuple[str, str]:
        cluster = await managed(rancher, declared)
        return cluster["state"], cluster["version"]["gitVersion"]

    await small.commands.withhold(["nodes"])
    small.servers.scenario.inject([BusyRancher(600)])
    body = declared.json()
    body["spec"]["kubernetesVersion"] = "v1.35.1+rke2r1"
    await rancher.put(body["links"]["self"], json=body)
    assert await shown() == ("active", "v1.34.9+rke2r1")
    small.servers.scenario.inject([])
    await asyncio.sleep(0.3)
    assert await shown() == ("updating", "v1.34.9+rke2r1")
    await small.commands.withhold([])
    assert await shown() == ("active", "v1.35.1+rke2r1")


@pytest.mark.parametrize(("version", "rotates"), [("v2.14.3", False), ("v2.15.0", True)])
async def test_registration_tokens_rotate_from_2_15(small: SmallWorld, version: str, rotates: bool) -> None:
    rancher = await administrator(small, version=version)
    await declare(rancher)
    [before] = (await rancher.get("/v3/clusterregistrationtokens")).json()["data"]
    small.servers.scenario.inject([ShortJoinTokens(0)])
    [after] = (await rancher.get("/v3/clusterregistrationtokens")).json()["data"]
    assert ("expiresAt" in before, after["nodeCommand"] != before["nodeCommand"]) == (rotates, rotates)


@pytest.mark.parametrize(("mode", "state"), [("", "updating"), ("system-store", "active")])
async def test_strict_agents_cannot_join_without_a_ca(small: SmallWorld, mode: str, state: str) -> None:
    rancher = await administrator(small, private_ca=False, agent_tls_mode=mode)
    assert (await rancher.get("/cacerts")).text == ""
    assert (await managed(rancher, await declare(rancher)))["state"] == state


async def test_a_cluster_needs_a_credential_that_exists(small: SmallWorld) -> None:
    rancher = await administrator(small)
    body = {"name": "s3", "s3credentialConfig": {"accessKey": "id", "secretKey": "secret"}}
    credential = (await rancher.post("/v3/cloudcredentials", json=body)).json()
    assert credential["s3credentialConfig"] == {"accessKey": "id"}
    assert (await small.commands.rancher_objects(HOST, "cloudCredential"))[0].items() >= body.items()
    assert (await declare(rancher, etcd={"s3": {"cloudCredentialName": "s3"}})).status_code == 422
    assert (await declare(rancher, etcd={"s3": {"cloudCredentialName": credential["id"]}})).status_code == 201


@pytest.mark.parametrize("name", ["local", "c-abcde", "Apps", "a"])
async def test_reserved_and_malformed_names_are_refused(small: SmallWorld, name: str) -> None:
    assert (await declare(await administrator(small), name)).status_code == 422


async def test_numbers_and_maps_are_dropped_from_the_machine_config(small: SmallWorld) -> None:
    kept = {"cni": "canal", "disable": ["a"], "selinux": False}
    declared = await declare(await administrator(small), machineGlobalConfig={**kept, "count": 1, "nested": {"a": "b"}})
    assert declared.json()["spec"]["rkeConfig"]["machineGlobalConfig"] == kept


async def test_bindings_need_a_real_user_and_role_and_are_deleted_with_the_cluster(small: SmallWorld) -> None:
    bindings = {"deploy": {"userId": "u-abc12"}}
    await small.commands.assume(
        {"dev": {"rancher": {"hostname": HOST}, "downstream": {"apps": {"bindings": bindings}}}}
    )
    rancher = await administrator(small)
    declared = await declare(rancher)
    good = {
        "clusterId": (await managed(rancher, declared))["id"],
        "roleTemplateId": "cluster-owner",
        "userId": "u-abc12",
    }
    for change, status in [
        ({"userId": "u-other"}, 422),
        ({"roleTemplateId": "owner"}, 500),
        ({"clusterId": "fleet-default/apps"}, 404),
        ({"groupPrincipalId": "github_team://1"}, 422),
        ({"userId": (await rancher.get("/v3/users?username=admin")).json()["data"][0]["id"]}, 409),
        ({}, 201),
        ({"name": "again"}, 409),
    ]:
        assert (await rancher.post(BINDINGS, json={**good, **change})).status_code == status
    await rancher.delete(declared.json()["links"]["self"])
    assert (await rancher.get(BINDINGS)).json()["data"] == []


async def test_a_downstream_api_server_starts_when_needed_and_outlives_its_rancher(small: SmallWorld) -> None:
    rancher = await administrator(small)
    cluster = await managed(rancher, await declare(rancher))
    assert (await rancher.get(f"/k8s/clusters/{cluster['id']}/version")).json()["gitVersion"] == "v1.34.9+rke2r1"
    (management,) = small.servers.clusters
    assert list(await small.commands.clusters()) == [management.name, f"{HOST}/apps"]
    await small.servers.clusters.delete(management)
    assert list(await small.commands.clusters()) == [f"{HOST}/apps"]
