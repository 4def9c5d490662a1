"""Tests the stand-ins for Rancher's Secret and Key Vault with the code that calls the real ones."""

import asyncio

import pytest

from ranchstack.components.server_tokens.names import token_hash
from ranchstack.components.server_tokens.rancher import state_secret
from ranchstack.probes.server_tokens import in_vault
from ranchstack.sandbox.world.assumptions import Assumptions
from tests.sandbox.world.fakes import SmallWorld
from tests.sandbox.world.test_rancher import administrator, declare

pytestmark = pytest.mark.anyio

GROUP = f"/subscriptions/{Assumptions().azure_subscription}/resourceGroups/safe"


@pytest.mark.parametrize("name", ["apps", "a" * 53, "a" * 54, "a" * 56, "a" * 63], ids=lambda name: str(len(name)))
async def test_the_secret_is_created_once_nodes_join_and_a_rebuilt_cluster_has_another(
    small: SmallWorld, name: str
) -> None:
    rancher, path = await administrator(small), f"/v1/secrets/{state_secret(name)}"
    await small.commands.withhold(["nodes"])
    cluster = (await declare(rancher, name)).json()
    assert (await rancher.get(path)).status_code == 404
    await small.commands.withhold([])
    first = (await rancher.get(path)).json()
    assert len(first["metadata"]["name"]) <= 63
    await rancher.delete(cluster["links"]["self"])
    await declare(rancher, name)
    assert (await rancher.get(path)).json()["data"]["serverToken"] != first["data"]["serverToken"]


async def test_only_an_administrator_may_read_it(small: SmallWorld) -> None:
    rancher, password = await administrator(small), "long enough to pass"
    await declare(rancher)
    user = (await rancher.post("/v3/users", json={"username": "owner", "password": password})).json()
    await rancher.post("/v3/globalrolebindings", json={"userId": user["id"], "globalRoleId": "user"})
    login = await rancher.post("/v1-public/login", json={"username": "owner", "password": password})
    rancher.headers["Authorization"] = f"Bearer {login.json()['token']}"
    assert (await rancher.get("/v3")).status_code == 200
    assert (await rancher.get(f"/v1/secrets/{state_secret('apps')}")).status_code == 403


@pytest.mark.parametrize("proof", ["ARM_CLIENT_SECRET", "ARM_OIDC_TOKEN"])
async def test_one_clusters_secrets_are_found_on_every_page_of_a_vault(small: SmallWorld, monkeypatch, proof) -> None:
    store = {"kind": "keyVault", "vaultId": f"{GROUP}/providers/Microsoft.KeyVault/vaults/team"}
    await small.commands.assume({"dev": {"backups": {"tokenStore": store}}})
    environ = await small.commands.environ("dev")
    environ[proof] = environ.pop("ARM_CLIENT_SECRET")
    monkeypatch.delenv("ARM_CLIENT_SECRET", raising=False)
    for name, value in environ.items():
        monkeypatch.setenv(name, value)
    form = {"client_id": environ["ARM_CLIENT_ID"], "scope": "https://vault.azure.net/.default"}
    signed = await small.client("login.microsoftonline.com").post("/tenant/oauth2/v2.0/token", data=form)
    vault = small.client("team.vault.azure.net")
    assert (await vault.get("/secrets")).status_code == 401
    vault.headers["Authorization"] = f"Bearer {signed.json()['access_token']}"
    for number in range(27):
        await vault.put(f"/secrets/s{number}", json={"value": f"t{number}", "tags": {"cluster": str(number % 26)}})

    found = await asyncio.to_thread(asyncio.run, in_vault("team", {"cluster": "0"}, None, GROUP.split("/")[2]))
    assert [(entry.location.name, entry.hash) for entry in found] == [
        ("s0", token_hash("t0")),
        ("s26", token_hash("t26")),
    ]
