"""Holds sign-in and settings against the Rancher stand-in."""

import asyncio

import pytest

from ranchstack.components import GlobalSettingsArgs, OidcAuth, RancherAccess, RancherAuthArgs, Refused
from ranchstack.components.auth import checks
from ranchstack.components.global_settings import values
from ranchstack.components.rancher.api import RancherApi
from tests.support.in_process_rancher import URL, in_process_rancher

ISSUER, GROUP = "https://idp.example.com", "genericoidc_group://staff"
OURS = OidcAuth(issuer=ISSUER, client_id="rancher", allowed=[GROUP])
LIVE = {"enabled": True, "issuer": ISSUER, "clientId": "rancher", "accessMode": "restricted"}
TTL, GRACE = "crt-default-ttl-minutes", "crt-default-grace-period-minutes"


@pytest.fixture
def rancher(tmp_path, monkeypatch):
    with in_process_rancher(tmp_path, monkeypatch) as running:
        running.api = RancherApi.at(URL, running.token, running.ca)
        running.access = RancherAccess(url=URL, token=running.token, ca_certificate=running.ca)
        yield running


def enable(rancher, **fields):
    body = LIVE | {"allowedPrincipalIds": [GROUP], "clientSecret": "x", "rancherUrl": URL} | fields
    rancher.send("PUT", "/v3/genericOIDCConfigs/genericoidc", **body).raise_for_status()


def test_an_enabled_provider_is_taken_over_unasked_only_if_nobody_loses_by_it(rancher):
    args = RancherAuthArgs(rancher=rancher.access, settings=OURS, client_secret="x")
    others = {"issuer": "https://other.example.com", "clientId": "other", "accessMode": "unrestricted"}
    for field, value in (others | {"allowedPrincipalIds": [GROUP, "genericoidc_user://ann"]}).items():
        enable(rancher, **{field: value})
        assert not asyncio.run(checks.takes_nothing_away(rancher.api, args)), field
    enable(rancher)
    assert asyncio.run(checks.takes_nothing_away(rancher.api, args))


def test_typed_endpoints_stand_in_the_way_only_of_another_issuer(rancher):
    enable(rancher, authEndpoint=f"{ISSUER}/authorize")
    moved = OURS.model_copy(update={"issuer": "https://other.example.com"})
    assert [asyncio.run(checks.keeps_another_issuers_endpoints(rancher.api, one)) for one in (OURS, moved)] == [
        False,
        True,
    ]


def test_the_feature_that_hides_local_logins_is_seen_and_a_local_token_is_recognised(rancher):
    assert asyncio.run(checks.token_provider(rancher.api)) == "local"
    assert not asyncio.run(checks.hides_local_login(rancher.api))
    rancher.hide_local_login()
    assert asyncio.run(checks.hides_local_login(rancher.api))


def test_a_setting_that_rancher_lacks_is_refused_with_a_hint(rancher, monkeypatch):
    monkeypatch.setattr(values, "ask", lambda access, step, question, resource: question(rancher.api))
    with pytest.raises(Refused, match=r"Rancher has no such setting\. Did you mean ui-brand\?"):
        asyncio.run(values._current_values(GlobalSettingsArgs(rancher=rancher.access, values={"ui-brnd": "x"})))


@pytest.mark.parametrize(("ttl", "grace", "second"), [("120", "30", TTL), ("90000", "50000", GRACE)])
def test_two_settings_that_rancher_compares_are_written_in_an_order_that_it_accepts(ttl, grace, second):
    assert values.written_second({TTL: ttl, GRACE: grace}, {TTL: "43200", GRACE: "180"}) == {second}
