import pytest

from tests.sandbox.world.fakes import SmallWorld
from tests.sandbox.world.test_rancher import administrator, log_in

pytestmark = pytest.mark.anyio

SESSION = "auth-user-session-ttl-minutes"


async def test_a_setting_applies_until_an_empty_value_restores_its_default(small: SmallWorld) -> None:
    rancher = await administrator(small)
    for value, shown in (("60", ("60", "db", True)), ("", ("960", "default", False))):
        setting = (await rancher.put(f"/v3/settings/{SESSION}", json={"value": value})).json()
        assert (setting["value"], setting["source"], setting["customized"]) == shown
        assert (await log_in(rancher)).json()["ttl"] == int(shown[0]) * 60_000


async def test_a_setting_from_the_environment_is_read_only(small: SmallWorld) -> None:
    rancher = await administrator(small, agent_tls_mode="system-store")
    setting = (await rancher.get("/v3/settings/agent-tls-mode")).json()
    assert (setting["value"], setting["source"], setting["customized"]) == ("system-store", "env", False)
    assert (await rancher.put(setting["links"]["self"], json={"value": "strict"})).status_code == 405


async def test_values_are_checked_alone_and_against_other_settings(small: SmallWorld) -> None:
    rancher = await administrator(small)
    for name, value, status in (
        ("auth-user-info-max-age-seconds", "", 422),
        ("crt-default-ttl-minutes", "", 422),
        ("crt-default-ttl-minutes", "180", 422),
        ("auth-user-session-idle-ttl-minutes", "961", 400),
        ("delete-inactive-user-after", "335h", 400),
        ("disable-inactive-user-after", "30d", 400),
        ("disable-inactive-user-after", "15h", 400),
        ("disable-inactive-user-after", "16h30m", 200),
        (SESSION, "991", 400),
        (SESSION, "990", 200),
        ("user-retention-cron", "daily", 400),
        ("password-min-length", "long", 200),
    ):
        assert (await rancher.put(f"/v3/settings/{name}", json={"value": value})).status_code == status, (name, value)
    assert (await rancher.post("/v3/users", json={"username": "new", "password": "short"})).status_code == 422


async def test_only_a_setting_that_a_user_created_has_a_creator(small: SmallWorld) -> None:
    rancher = await administrator(small)
    assert "creatorId" not in (await rancher.get("/v3/settings/ui-banner-header")).json()
    assert (await rancher.get("/v3/settings/ui-baner")).status_code == 404
    assert (await rancher.post("/v3/settings", json={"name": "ui-baner", "value": "x"})).json()["creatorId"]
