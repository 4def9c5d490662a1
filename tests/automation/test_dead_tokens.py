"""Which providers are lent a token, where it comes from, and what is said when there is none."""

import asyncio
import copy
import json
from contextlib import contextmanager
from dataclasses import dataclass, field

import pytest

from ranchstack.automation.dead_tokens import lent_token
from ranchstack.automation.engine import EngineError
from ranchstack.components.rancher import login, tokens
from ranchstack.components.rancher.api import RancherApi
from ranchstack.probes import tokens as probe
from ranchstack.program.layers import StackId

URL = "https://rancher.example.com"
PASSWORD = "the admin's password"


def kubeconfig(server, token):
    return json.dumps(
        {
            "current-context": "a",
            "clusters": [{"name": "a", "cluster": {"server": server}}],
            "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
            "users": [{"name": "a", "user": {"token": token}}],
        }
    )


def provider(package, name, **inputs):
    return {"urn": name, "type": f"pulumi:providers:{package}", "inputs": inputs}


@dataclass
class Stored:
    """A backend with one stack."""

    resources: list
    config: dict = field(default_factory=dict)

    def deployment(self, stack):
        return {"resources": copy.deepcopy(self.resources)}

    def secrets(self, stack):
        return self.config

    @contextmanager
    def editing(self, stack):
        yield {"resources": self.resources}

    def lent(self):
        inputs = {one["urn"]: value for one in self.resources for value in one.get("inputs", {}).values()}
        return {urn: json.loads(value["plaintext"]) for urn, value in inputs.items() if isinstance(value, dict)}


class Probes:
    def probe(self, module, function, **arguments):
        return asyncio.run(getattr(probe, function)(**arguments))


@pytest.fixture(autouse=True)
def sessions(monkeypatch):
    open_now = set()

    async def is_accepted(api, cluster_id=None):
        return api.token.endswith(":good")

    async def log_in(host, ca, username, password):
        if password != PASSWORD:
            return None
        open_now.add("session:good")
        return RancherApi(host, "session:good", ca)

    async def log_out(session):
        open_now.remove(session.token)

    monkeypatch.setattr(tokens, "is_accepted", is_accepted)
    monkeypatch.setattr(login, "log_in", log_in)
    monkeypatch.setattr(login, "log_out", log_out)
    return open_now


def stored(*providers, config=None, **outputs):
    root = {"urn": "dev", "type": "pulumi:pulumi:Stack", "outputs": {"rancherUrl": URL, **outputs}}
    return Stored([root, *providers], config or {})


def lending(backend):
    return lent_token(backend, Probes(), StackId("dev"), in_copy=False)


def test_only_what_rancher_refuses_is_lent_a_session_which_is_then_ended(sessions):
    backend = stored(
        provider("rancher2", "first-login"),
        provider("rancher2", "apps", tokenKey="api:dead"),
        provider("kubernetes", "on-apps", kubeconfig=kubeconfig(f"{URL}/k8s/clusters/c-1", "kube:dead")),
        provider("kubernetes", "on-edge", kubeconfig=kubeconfig(f"{URL}/k8s/clusters/c-2", "kube:good")),
        provider("kubernetes", "elsewhere", kubeconfig=kubeconfig("https://other.test/k8s/clusters/c-1", "its:dead")),
        rancherToken="api:dead",
        adminPassword="changed since",
        config={"adminPassword": PASSWORD},
    )
    with lending(backend) as variables:
        assert (variables, sessions) == ({}, {"session:good"})
    assert backend.lent() == {"apps": "session:good", "on-apps": kubeconfig(f"{URL}/k8s/clusters/c-1", "session:good")}
    assert sessions == set()


def test_an_existing_ranchers_new_secret_is_lent_as_it_is():
    backend = stored(
        provider("rancher2", "apps", tokenKey="old:dead"),
        rancherToken="old:dead",
        config={"rancherToken": "new:good\n"},
    )
    with lending(backend):
        assert backend.lent() == {"apps": "new:good"}


def test_a_refusal_by_something_else_changes_nothing():
    backend = stored(provider("rancher2", "apps", tokenKey="api:good"), adminPassword=PASSWORD)
    with lending(backend) as variables:
        assert (variables, backend.lent()) == (None, {})


@pytest.mark.parametrize("secret", ["rancherToken", "adminPassword"])
def test_with_no_way_in_the_error_names_the_secret_to_set(secret):
    backend = stored(provider("rancher2", "apps", tokenKey="api:dead"), config={secret: "canary:dead"})
    with pytest.raises(EngineError, match=secret) as error, lending(backend):
        pass
    assert "canary" not in str(error.value) and backend.lent() == {}
