import time

import pytest

from tests.sandbox.world.fakes import SmallWorld
from tests.sandbox.world.test_rancher import administrator, declare, managed

pytestmark = pytest.mark.anyio


async def test_a_token_is_shown_to_its_own_user_only_and_is_deleted_with_that_user(small: SmallWorld) -> None:
    rancher, login = await administrator(small), {"username": "pipeline", "password": "long enough to pass"}
    user = (await rancher.post("/v3/users", json=login)).json()
    await rancher.post("/v3/globalrolebindings", json={"globalRoleId": "user-base", "userId": user["id"]})
    session = (await rancher.post("/v1-public/login", json=login)).json()
    own, path = {"Authorization": f"Bearer {session['token']}"}, f"/v3/tokens/{session['id']}"

    assert (await rancher.get(path, headers=own)).json()["expiresAt"] > session["created"]
    assert (await rancher.get(path)).status_code == (await rancher.delete(path)).status_code == 404
    assert session["id"] not in [token["id"] for token in (await rancher.get("/v3/tokens")).json()["data"]]
    await rancher.delete(f"/v3/users/{user['id']}")
    assert (await rancher.get(path, headers=own)).status_code == 401


def bearer(token: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {token}"}


async def test_an_invalid_token_gets_403_from_the_proxy_and_401_from_the_api(small: SmallWorld) -> None:
    rancher = await administrator(small)
    cluster_id, dead = (await managed(rancher, await declare(rancher)))["id"], bearer("token-gone:secret")
    proxied = await rancher.get(f"/k8s/clusters/{cluster_id}/version", headers=dead)
    assert (proxied.status_code, "system:unauthenticated" in proxied.text) == (403, True)
    assert (await rancher.get(f"/v3/clusters/{cluster_id}", headers=dead)).status_code == 401


async def test_an_expired_token_is_purged_within_the_hour(small: SmallWorld, monkeypatch: pytest.MonkeyPatch) -> None:
    rancher = await administrator(small)
    path, now = f"/v3/tokens/{(await rancher.post('/v3/tokens', json={'ttl': 60_000})).json()['id']}", time.time()
    monkeypatch.setattr(time, "time", lambda: now + 120)
    assert (await rancher.get(path)).json()["expired"]
    monkeypatch.setattr(time, "time", lambda: now + 3600)
    assert (await rancher.get(path)).status_code == 404


@pytest.mark.parametrize("authorized_endpoint", [True, False])
async def test_a_kubeconfig_is_scoped_only_with_the_authorized_endpoint(
    small: SmallWorld, authorized_endpoint: bool
) -> None:
    rancher = await administrator(small)
    cluster = (await rancher.post("/v3/clusters", json={"name": "edge"})).json()
    changed = {"name": "edge", "localClusterAuthEndpoint": {"enabled": authorized_endpoint}}
    await rancher.put(cluster["links"]["self"], json=changed)
    await rancher.post(cluster["actions"]["generateKubeconfig"])
    [token] = (await rancher.get("/v3/tokens?description=Kubeconfig token")).json()["data"]
    assert token["clusterId"] == (cluster["id"] if authorized_endpoint else None)


@pytest.mark.parametrize(("version", "status"), [("v2.14.3", 401), ("v2.15.0", 201)])
async def test_an_ext_key_signs_in_but_creates_tokens_only_from_2_15(
    small: SmallWorld, version: str, status: int
) -> None:
    rancher = await administrator(small, version=version)
    key = (await rancher.post("/v1/ext.cattle.io.tokens", json={})).json()
    ext = bearer(key["status"]["bearerToken"])
    assert (await rancher.get("/v3/clusters", headers=ext)).status_code == 200
    assert (await rancher.post("/v3/tokens", json={}, headers=ext)).status_code == status
    assert (await rancher.get(f"/v3/tokens/{key['id']}")).status_code == 404


async def test_without_a_limit_a_token_never_expires(small: SmallWorld) -> None:
    rancher = await administrator(small)
    await rancher.put("/v3/settings/auth-token-max-ttl-minutes", json={"value": "0"})
    token = (await rancher.post("/v3/tokens", json={})).json()
    assert (token["ttl"], token["expiresAt"], token["expired"]) == (0, "", False)
