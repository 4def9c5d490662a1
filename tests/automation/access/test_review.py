"""`access` against the stand-in's API, through the real probe."""

import pickle

import pytest

from ranchstack.automation import EngineError, Refused
from ranchstack.automation.access.review import review_access
from ranchstack.automation.resource_types import STACK
from ranchstack.components.rancher import https
from ranchstack.probes.access import listing
from ranchstack.probes.tokens import Login
from ranchstack.program.config.settings import EnvironmentSettings
from ranchstack.program.stacks import StackId
from ranchstack.sandbox.world.rancher import paging
from tests.support.in_process_rancher import URL, in_process_rancher

PASSWORD = "a long enough password"
SETTINGS = {"layout": "split", "versions": {"rancher": "2.15.0"}, "rancher": {"url": URL}}


class Backend:
    def __init__(self, **outputs_by_layer):
        self._outputs = {StackId("dev", layer): outputs for layer, outputs in outputs_by_layer.items()}

    def deployed(self):
        return list(self._outputs)

    def states(self, stacks):
        return {stack: [{"type": STACK, "outputs": self._outputs[stack]}] for stack in stacks}

    def outputs(self, stack, *, show_secrets=False):
        return self._outputs[stack]


@pytest.fixture
def rancher(tmp_path, monkeypatch):
    with in_process_rancher(tmp_path, monkeypatch) as rancher:
        yield rancher


@pytest.fixture
def requests(monkeypatch):
    sent, send = [], https.send

    async def recording(method, host, path, body, *, ca, headers):
        sent.append((method, path))
        return await send(method, host, path, body, ca=ca, headers=headers)

    monkeypatch.setattr(https, "send", recording)
    return sent


def review(rancher, clusters=None, **outputs):
    published = {"rancherUrl": URL, "rancherCaCertificate": rancher.ca, "rancherToken": rancher.token, **outputs}
    backend = Backend(rancher=published, downstream={"clusterIds": clusters or {}})
    return review_access(backend, rancher, "dev", EnvironmentSettings.model_validate(SETTINGS))


def test_it_only_reads_and_more_clusters_cost_no_more_requests(rancher, requests):
    assert review(rancher).ok
    without_clusters = sorted(requests)
    requests.clear()
    report = review(rancher, {name: rancher.new_cluster(name) for name in ("east", "west", "north")})
    assert report.ok and {grant.cluster.name for grant in report.grants if grant.cluster} >= {"east", "west", "north"}
    assert sorted(requests) == without_clusters
    assert {method for method, _ in requests} == {"GET"}


def test_it_finds_grants_on_later_pages(rancher, monkeypatch):
    monkeypatch.setattr(paging, "_DEFAULT_LIMIT", 2)
    names = {f"user{number}" for number in range(5)}
    for name in names:
        rancher.new_user(name, PASSWORD)
    assert {grant.subject.name for grant in review(rancher).unmanaged} == names


def test_an_expired_token_is_replaced_by_a_session_that_is_logged_out(rancher):
    before = rancher.token_names
    assert review(rancher, rancherToken="token-gone:secret", adminPassword=rancher.password).ok
    assert rancher.token_names == before


def test_a_user_who_is_no_administrator_gets_no_result(rancher):
    rancher.new_user("limited", PASSWORD)
    with pytest.raises(EngineError, match=r"user limited \(u-\w+\) is not an administrator .* incomplete"):
        review(rancher, rancherToken=rancher.log_in("limited", PASSWORD))


def test_no_secret_of_a_provider_leaves_the_probe(rancher):
    rancher.send("PUT", "/v3/authconfigs/github", enabled=True, clientSecret="canary").raise_for_status()
    found = rancher.probe(listing, Login(URL, rancher.ca, rancher.token, None))
    assert b"canary" not in pickle.dumps(found)


@pytest.mark.parametrize("deployed", [{}, {"backups": {}}, {"rancher": {"rancherUrl": URL}}])
def test_it_is_refused_until_rancher_is_deployed(deployed):
    with pytest.raises(Refused, match="Run `ranchstack up dev` first"):
        review_access(Backend(**deployed), None, "dev", EnvironmentSettings.model_validate(SETTINGS))
