"""Tests the stand-in's RKE1 clusters, and our check that one has applied a change. These need no provider."""

import asyncio
from typing import Any

import httpx
import pytest

from ranchstack.components.downstream.rke1_rollout import require_finished
from ranchstack.components.errors import NotReady
from ranchstack.sandbox.world import BusyRancher
from tests.sandbox.world.fakes import SmallWorld
from tests.sandbox.world.test_rancher import administrator

pytestmark = pytest.mark.anyio

CONFIG = "rancherKubernetesEngineConfig"


def body(version: str = "v1.31.9-rancher1-1", **services: Any) -> dict[str, Any]:
    return {"name": "legacy", CONFIG: {"kubernetesVersion": version, "services": services}}


class Api:
    def __init__(self, client: httpx.AsyncClient) -> None:
        self._client = client

    async def find(self, collection: str, **filters: str) -> list[dict[str, Any]]:
        return list((await self._client.get(f"/v3/{collection}", params=filters)).json()["data"])


async def obstacle(rancher: httpx.AsyncClient, path: str) -> tuple[str, str | None]:
    cluster = (await rancher.get(path)).json()
    api: Any = Api(rancher)
    try:
        await require_finished(api, cluster)
    except NotReady as reason:
        return cluster["state"], str(reason)
    return cluster["state"], None


async def test_the_s3_secret_key_is_never_shown(small: SmallWorld) -> None:
    rancher = await administrator(small, version="v2.11.3")
    s3 = {"accessKey": "AKIA", "secretKey": "canary", "bucketName": "b", "endpoint": "s3.example.com"}
    created = await rancher.post("/v3/clusters", json=body(etcd={"backupConfig": {"s3BackupConfig": s3}}))
    listed = await rancher.get("/v3/clusters")
    assert "AKIA" in listed.text and "canary" not in created.text + listed.text


async def test_a_changed_flag_is_awaited_although_the_cluster_is_still_active(small: SmallWorld) -> None:
    rancher = await administrator(small, version="v2.11.3")
    path = (await rancher.post("/v3/clusters", json=body())).json()["links"]["self"]
    assert await obstacle(rancher, path) == ("active", None)
    small.servers.scenario.inject([BusyRancher(3600)])
    await rancher.put(path, json=body(kubelet={"extraArgs": {"max-pods": "150"}}))
    assert await obstacle(rancher, path) == ("active", "Rancher has not yet applied its services")
    small.servers.scenario.inject([])
    assert await obstacle(rancher, path) == ("active", None)


async def test_an_upgrade_is_awaited_until_the_workers_have_it(small: SmallWorld) -> None:
    rancher = await administrator(small, version="v2.11.3")
    path = (await rancher.post("/v3/clusters", json=body())).json()["links"]["self"]
    small.servers.scenario.inject([BusyRancher(2)])
    await rancher.put(path, json=body("v1.32.6-rancher1-1"))
    while (found := await obstacle(rancher, path)) == ("active", "Rancher has not yet applied its kubernetesVersion"):
        await asyncio.sleep(0.1)
    assert found == ("active", "node legacy-1 still runs v1.31.9, not v1.32.6")
    small.servers.scenario.inject([])
    assert await obstacle(rancher, path) == ("active", None)
