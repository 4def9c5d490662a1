import pytest

from tests.sandbox.world.fakes import SmallWorld
from tests.sandbox.world.test_rancher import administrator

pytestmark = pytest.mark.anyio


async def test_a_token_is_shown_to_its_own_user_only_and_goes_with_that_user(small: SmallWorld) -> None:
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


async def test_without_a_limit_a_token_never_ends(small: SmallWorld) -> None:
    rancher = await administrator(small)
    await rancher.put("/v3/settings/auth-token-max-ttl-minutes", json={"value": "0"})
    token = (await rancher.post("/v3/tokens", json={})).json()
    assert (token["ttl"], token["expiresAt"], token["expired"]) == (0, "", False)
