"""These tests cover Rancher's logins, tokens, settings and paging."""

import pytest

from .client import eventually, own_name, token_name

NAMESPACES = "/k8s/clusters/local/api/v1/namespaces"
SETTING = "/v3/settings/server-version"


def new_token(rancher, **fields):
    return rancher.call("POST", "/v3/tokens", {"description": "conformance", **fields})


def answers(rancher, status, path, token):
    def check():
        assert rancher.status(path, token=token) == status

    eventually(check, 30)
    return rancher.send("GET", path, token=token)


@pytest.fixture(scope="module")
def proxied(rancher):
    cluster = rancher.create("/v3/clusters", {"type": "cluster", "name": own_name()})
    return f"/k8s/clusters/{cluster['id']}/api/v1/namespaces"


def test_ping_and_the_ca_need_no_token(rancher):
    assert rancher.send("GET", "/ping", token="").text == "pong"
    assert (
        rancher.send("GET", "/cacerts", token="").text.strip() == rancher.get("/v3/settings/cacerts")["value"].strip()
    )
    assert rancher.status(SETTING, token="") == 401


@pytest.mark.parametrize("death", ["deleted", "expired"])
def test_an_invalid_token_gets_401_but_403_from_the_proxy_to_a_downstream_cluster(rancher, proxied, death):
    token = new_token(rancher, ttl=4000 if death == "expired" else 3_600_000)["token"]
    if death == "deleted":
        answers(rancher, 200, NAMESPACES, token)
        rancher.call("DELETE", f"/v3/tokens/{token_name(token)}")
    answers(rancher, 401, SETTING, token)
    answers(rancher, 401, NAMESPACES, token)
    assert 'User "system:unauthenticated" cannot' in answers(rancher, 403, proxied, token).json()["Message"]


def test_a_tokens_lifetime_is_capped_at_the_maximum(rancher):
    longest = int(rancher.get("/v3/settings/auth-token-max-ttl-minutes")["value"]) * 60_000
    assert new_token(rancher, ttl=0)["ttl"] == longest
    asked = longest + 60_000
    assert new_token(rancher, ttl=asked)["ttl"] == (longest or asked)


def test_a_token_is_shown_without_its_secret_and_only_to_its_user(rancher):
    shown = rancher.get(f"/v3/tokens/{token_name(rancher.token)}")
    assert (shown["userId"], shown["isDerived"], shown["expired"]) == (rancher.user["id"], True, False)
    assert not shown.get("token")
    assert rancher.status(f"/v3/tokens/{token_name(rancher.token)}", token=rancher.server.token) == 404


def test_a_scoped_token_reaches_its_cluster_and_not_the_api(rancher):
    token = new_token(rancher, clusterId="local")["token"]
    answers(rancher, 200, NAMESPACES, token)
    answers(rancher, 401, SETTING, token)


def test_a_logout_ends_the_session(rancher):
    session = rancher.session_of(rancher.user)
    rancher.call("POST", "/v3/tokens?action=logout", {}, token=session)
    answers(rancher, 401, SETTING, session)


def test_a_wrong_password_gets_401_and_a_disabled_user_403(rancher):
    user = rancher.create_user("user")
    rancher.session_of(user)
    assert rancher.log_in(user["username"], "not-its-password").status_code == 401
    rancher.call("PUT", f"/v3/users/{user['id']}", {"enabled": False})

    def refused():
        assert rancher.log_in(user["username"], user["password"]).status_code == 403

    eventually(refused, 30)


def test_deleting_a_user_revokes_its_tokens(rancher):
    user = rancher.create_user("user")
    session = rancher.session_of(user)
    answers(rancher, 200, SETTING, session)
    rancher.remove(f"/v3/users/{user['id']}")
    answers(rancher, 401, SETTING, session)


def test_a_short_password_is_refused(rancher):
    reply = rancher.send("POST", f"/v3/users/{rancher.user['id']}?action=setpassword", {"newPassword": "x"})
    assert reply.status_code == 422


def test_a_long_list_comes_in_pages(rancher):
    whole = {setting["id"] for setting in rancher.list("/v3/settings")}
    size = len(whole) // 2 + 1
    first = rancher.get(f"/v3/settings?limit={size}")
    second = rancher.get(first["pagination"]["next"])
    assert (len(first["data"]), second["pagination"].get("next")) == (size, None)
    assert {setting["id"] for setting in first["data"] + second["data"]} == whole
