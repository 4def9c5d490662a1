import asyncio
import json

import pytest

from ranchstack.components import NotReady
from ranchstack.components.rancher import https, passwords
from ranchstack.components.rancher.api import RancherApi


@pytest.fixture(autouse=True)
def logged_out(monkeypatch):
    sessions = []

    async def send(api, method, path):
        assert (method, path) == ("POST", "/v3/tokens?action=logout")
        sessions.append(api.token)

    monkeypatch.setattr(RancherApi, "send", send)
    return sessions


def found(monkeypatch, status_for):
    async def post(host, path, body, *, ca):
        return https.Reply(status_for(path, body["password"]), json.dumps({"token": "token-a:session"}), b"")

    monkeypatch.setattr(https, "post", post)
    return asyncio.run(
        passwords.wait_for_password("rancher.example.com", "", ["new", None, "old"], seconds=0, resource=None)
    )


def test_the_password_that_works_is_found_behind_either_login(monkeypatch):
    def only_the_newer_login(path, password):
        return 404 if path.startswith("/v3") else 200 if password == "old" else 401

    assert found(monkeypatch, only_the_newer_login) == "old"


def test_the_session_of_a_password_check_is_logged_out(monkeypatch, logged_out):
    found(monkeypatch, lambda path, password: 201)
    assert logged_out == ["token-a:session"]


def test_refusals_mean_that_none_works(monkeypatch):
    assert found(monkeypatch, lambda path, password: 401) is None


@pytest.mark.parametrize("status", [503, 404, 403], ids=["down", "no route", "firewall"])
def test_an_answer_that_is_not_ranchers_is_not_taken_for_a_wrong_password(monkeypatch, status):
    with pytest.raises(NotReady, match=f"status {status}"):
        found(monkeypatch, lambda path, password: status)
