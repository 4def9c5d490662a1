"""Which tokens a run keeps, given what is on record and what Rancher answers."""

import asyncio
import base64
import json
from types import SimpleNamespace

import pulumi
import pytest
from pulumi import Output

from ranchstack.components import RancherAccess
from ranchstack.components.rancher import https
from ranchstack.program.config.settings import EnvironmentSettings
from ranchstack.program.layers.downstream import server_tokens
from ranchstack.program.references import StackOutputs
from ranchstack.program.stacks import Part, StackId
from ranchstack.program.token_store.keeping import LayerStore
from ranchstack.program.wiring import Wiring

LATER = "known after up"
OLD = [{"token": "old", "clusterId": "c-1", "since": "2026-01-01T00:00:00+00:00"}]


@pytest.fixture
def run(monkeypatch):
    def run(previous, answer, *, cluster_id="c-1", preview=True):
        """`answer` is a token or a status. Returns the tokens that are kept, in order, and the warnings."""
        kept, agents, warnings = [], {}, []

        async def get(host, path, *, ca, headers):
            if isinstance(answer, int):
                return https.Reply(answer, "", b"")
            tokens = {"serverToken": answer, "agentToken": f"agent-of-{cluster_id}"}
            data = {key: base64.b64encode(token.encode()).decode() for key, token in tokens.items()}
            return https.Reply(200, json.dumps({"data": data}), b"")

        def keep_agent(name, cluster, server_token, agent_token):
            agents[int(name.rpartition(".")[2])] = agent_token if isinstance(agent_token, str) else LATER

        async def build():
            environment = SimpleNamespace(settings=EnvironmentSettings(layout="single", downstream={"apps": {}}))
            wiring = Wiring(environment, StackId("dev"), StackOutputs(StackId("dev"), {"serverTokens": previous}), {})
            cluster = SimpleNamespace(cluster_id=Output.from_input(cluster_id or pulumi.UNKNOWN))
            rancher = RancherAccess(url="https://rancher.example.com", token="token-a:b")
            await server_tokens.keep_server_tokens(wiring, Part("downstream", "apps"), cluster, rancher)
            return wiring.exports["serverTokens"]

        monkeypatch.setattr(https, "get", get)
        monkeypatch.setattr(pulumi.runtime, "is_dry_run", lambda: preview)
        monkeypatch.setattr(pulumi.log, "warn", lambda text, resource: warnings.append(text))
        store = SimpleNamespace(keep=lambda name, cluster, token: kept.append(token), keep_agent=keep_agent)
        monkeypatch.setattr(LayerStore, "open", lambda self, wiring: store)
        with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
            exported = runner.run(build())
        tokens = [token if isinstance(token, str) else LATER for token in kept]
        return SimpleNamespace(tokens=tokens, agents=agents, warnings=warnings, exported=exported)

    return run


@pytest.mark.parametrize(
    ("record", "answer", "cluster_id", "tokens"),
    [
        pytest.param(OLD, "old", "c-1", ["old"], id="unchanged"),
        pytest.param(OLD, "new", "c-1", ["old", "new"], id="changed"),
        pytest.param(OLD, 503, "c-1", ["old"], id="rancher-down"),
        pytest.param(OLD, 401, "c-1", ["old"], id="api-token-dead"),
        pytest.param(OLD, 403, "c-1", ["old"], id="right-taken-away"),
        pytest.param(OLD, "old", None, ["old", LATER], id="being-replaced"),
        pytest.param(OLD, 404, "c-2", ["old", LATER], id="rebuilt-and-waiting-for-nodes"),
        pytest.param(None, 404, None, [LATER], id="new"),
        pytest.param(None, 403, None, [], id="new-and-withheld"),
        pytest.param([], 503, "c-1", [], id="withheld-and-rancher-down"),
    ],
)
def test_a_preview_predicts_what_up_will_keep(run, record, answer, cluster_id, tokens):
    assert run({} if record is None else {"apps": record}, answer, cluster_id=cluster_id).tokens == tokens


def test_up_goes_on_with_a_warning_if_rancher_withholds_the_token(run):
    done = run({"apps": OLD}, 403, preview=False)
    assert done.tokens == ["old"]
    assert "fleet-default/apps-rke-state" in done.warnings[0]


def test_an_earlier_token_that_is_put_back_for_a_restore_keeps_its_place(run):
    record = run({"apps": OLD}, "new", cluster_id="c-2", preview=False).exported
    assert run(record, "old", cluster_id="c-2", preview=False).tokens == ["old", "new"]


def test_a_cluster_that_is_gone_stays_on_record(run):
    assert run({"edge": OLD}, "new", preview=False).exported["edge"] == OLD


@pytest.mark.parametrize("preview", [True, False])
def test_a_record_without_agent_tokens_gets_that_of_the_cluster_that_still_exists(run, preview):
    record = [{**OLD[0], "token": "gone", "clusterId": "c-0"}, *OLD, {**OLD[0], "token": "rotated"}]
    done = run({"apps": record}, "rotated", preview=preview)
    assert done.tokens == ["gone", "old", "rotated"]
    assert done.agents == {2: "agent-of-c-1", 3: "agent-of-c-1"}


def test_a_preview_predicts_the_agent_token_that_it_cannot_read(run):
    assert run({"apps": OLD}, 503).agents == {1: LATER}
    assert run({}, 404, cluster_id=None).agents == {1: LATER}
    assert run({"apps": OLD}, 403).agents == {}


def test_a_server_token_that_is_put_back_alone_does_not_displace_its_agent_token(run):
    record = run({}, "old", preview=False).exported
    assert run(record, "old", cluster_id="c-2", preview=False).agents == {1: "agent-of-c-1"}
