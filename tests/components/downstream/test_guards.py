"""Tests the checks that ask a live Rancher before anything is created."""

import asyncio
import json

import pytest

from ranchstack.components import Binding, NotReady, Refused
from ranchstack.components.rancher import https
from ranchstack.components.rancher.api import RancherApi
from ranchstack.components.rancher.existing_check import require_version
from ranchstack.components.roles.subjects import look_up

API = RancherApi("rancher.example.com", "token-a:good", "")
USER = {"id": "u-abc12", "username": "support"}
ANSWERS = {
    "/v3/settings/server-version": {"value": "v2.14.1"},
    "/v3/roletemplates/cluster-member": {"context": "cluster"},
    "/v3/roletemplates/project-owner": {"context": "project"},
    "/v3/users/u-abc12": USER,
    "/v3/users?username=support": {"data": [USER]},
    "/v3/users?username=nobody": {"data": []},
}


@pytest.fixture(autouse=True)
def rancher(monkeypatch):
    async def send(method, host, path, body, *, ca, headers):
        if host != API.host:
            return https.Reply(200, "<html>Sign in</html>", b"")
        status = 401 if headers["Authorization"] != f"Bearer {API.token}" else 200 if path in ANSWERS else 404
        return https.Reply(status, json.dumps(ANSWERS.get(path, {})), b"")

    monkeypatch.setattr(https, "send", send)


def refused(question):
    with pytest.raises(Refused) as refusal:
        asyncio.run(question)
    return {problem.setting: problem.message for problem in refusal.value.problems}


def test_a_name_becomes_an_id():
    assert asyncio.run(look_up(API, {"a": Binding(username="support")}, "bindings")) == {"a": "u-abc12"}


def test_every_unknown_user_and_role_is_refused_at_once():
    bindings = {
        "id": Binding(user_id="u-gone1"),
        "name": Binding(username="nobody"),
        "role": Binding(group="okta_group://platform", role="project-owner"),
        "first": Binding(user_id="u-abc12"),
        "again": Binding(username="support"),
    }
    assert refused(look_up(API, bindings, "b")).keys() == {"b.id.userId", "b.name.username", "b.role.role", "b.again"}


def test_an_existing_rancher_must_run_the_same_minor():
    asyncio.run(require_version(API, "2.14.3"))
    assert "runs v2.14.1" in refused(require_version(API, "2.11.3"))["versions.rancher"]


def test_an_invalid_token_is_refused_without_showing_it():
    found = refused(require_version(RancherApi(API.host, "token-a:dead", ""), "2.14.3"))
    assert found.keys() == {"rancherToken"} and "dead" not in found["rancherToken"]


def test_another_site_at_the_address_is_not_taken_for_rancher():
    with pytest.raises(NotReady, match="not Rancher's API"):
        asyncio.run(require_version(RancherApi("www.example.com", API.token, ""), "2.14.3"))
