import json
import shlex
import subprocess
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from ranchstack.automation import Project, Refused, Snapshot
from ranchstack.automation.backups import restore_downstream, restoring
from ranchstack.automation.backups.commands import restore_of
from ranchstack.automation.server_tokens import KeptToken
from ranchstack.probes import restores, snapshots
from ranchstack.probes.restores import Rke2Status
from ranchstack.probes.server_tokens import Parameter
from ranchstack.program.layers.backups.outputs import SNAPSHOTS
from ranchstack.program.layers.cluster.rke2.kind import Rke2OnAws
from ranchstack.program.stacks import StackId
from tests.support.fake_engine import FakeEngine
from tests.support.settings import example, write_project

TAKEN = datetime(2026, 3, 1, tzinfo=UTC)
SOURCES = ("apps", "old", "local", "local-rancher")
OUTPUTS = {
    **{
        key.name: dict.fromkeys(SOURCES, f"SECRET-{field}" if "key" in field else field)
        for field, key in SNAPSHOTS.fields.items()
    },
    "kubeconfig": "SECRET",
    "rancherToken": "SECRET",
    "rancherUrl": "https://rancher.example.com",
    "rancherCaCertificate": "PEM",
    "keysParameter": "/now/keys",
    "clusterIds": {"apps": "c-m-1", "old": "c-2"},
    "downstreamKinds": {"apps": "rke2", "old": "rke1"},
}
CURRENT = Parameter(name="/now/keys", region="us-east-1")
KEPT = [
    KeptToken(hash="now", kept_at=TAKEN, place="the parameter /now/keys", command="fetch now", location=CURRENT),
    KeptToken(hash="earlier", kept_at=TAKEN, place="the parameter /earlier", command="fetch earlier"),
    KeptToken(hash=None, kept_at=TAKEN, place="the parameter /denied", command="fetch denied", problem="AccessDenied"),
]
AGENTS = {
    name: KeptToken(hash=f"agent-{name}", kept_at=TAKEN, place="a parameter", command=f"fetch agent-{name}")
    for name in ("now", "earlier")
}
STATE = [
    *({"urn": f"urn::cluster.server-{number}", "id": f"i-{number}"} for number in (2, 0, 1)),
    {"urn": "urn::cluster.server-firewall", "id": "sg-1"},
    {"urn": "urn::cluster.plan", "inputs": {"insecureValue": json.dumps({"version": "v1.34.9+rke2r1", "config": {}})}},
]
STATUS = Rke2Status(record="apps-s3-x", last_generation=4, server_token_hash="now", agent_token_hash="agent-now")


class FakeBackend:
    def deployed(self):
        return [StackId("dev")]

    def states(self, stacks):
        return {StackId("dev"): STATE}


@pytest.fixture
def plan(tmp_path, monkeypatch):
    monkeypatch.setattr(restoring, "kept_tokens", lambda *_: KEPT)
    monkeypatch.setattr(restore_downstream, "kept_agent_token", lambda *args: AGENTS.get(args[-1]))
    config = example("rke2", rancher={"backup": {}}, versions={"rancherBackup": "109.0.1+up10.0.1"})
    environment = Project(write_project(tmp_path, dev=config)).load("dev")

    def planned(cluster, *, needs=None, **status):
        engine = FakeEngine(
            {
                snapshots.required_token_hash: needs,
                restores.rke2_status: replace(STATUS, **status),
                restores.rke1_record: "c-2:c-2-ms-x",
            }
        )
        snapshot = Snapshot("snapshot", 1, TAKEN)
        result = restore_of(cluster)(FakeBackend(), engine, environment, OUTPUTS, cluster, snapshot).plan()
        script = "\n".join(command for step in result.steps for command in step.commands)
        subprocess.run(["bash", "-n"], input=script, text=True, check=True)
        assert "SECRET-" not in (text := json.dumps(result.to_json())) and '"SECRET' not in text
        return result, script

    return planned


def words(script, containing):
    [line] = [line for line in script.splitlines() if containing in line]
    return shlex.split(line)


@pytest.mark.parametrize("cluster", ["apps", "local"])
def test_the_snapshots_hash_chooses_the_token(plan, cluster):
    assert "fetch" not in plan(cluster, needs="now")[1]
    assert "fetch earlier" in plan(cluster, needs="earlier")[1]
    with pytest.raises(Refused, match=r"hash lost, and no such token is stored.*/denied cannot be read: AccessDenied"):
        plan(cluster, needs="lost")
    assert "`fetch earlier`" in plan(cluster)[0].notes[0]


def sent_patch(script, fetch):
    """Run the step that patches the tokens, and return what kubectl reads."""
    [line] = [line for line in script.splitlines() if "--patch-file" in line]
    functions = f"fetch() {{ {fetch}; }}; kubectl() {{ cat; }}"
    return subprocess.run(["bash", "-c", f"{functions}; {line}"], capture_output=True, text=True).stdout


def test_a_rebuilt_cluster_is_given_both_tokens_or_neither(plan):
    script = plan("apps", needs="earlier")[1]
    both = {"serverToken": "earlier", "agentToken": "agent-earlier"}
    assert json.loads(sent_patch(script, 'echo "$1"')) == {"stringData": both}
    assert sent_patch(script, '[ "$1" = earlier ] && echo "$1"') == ""


def test_a_cluster_that_has_only_the_snapshots_server_token_is_given_the_agent_token(plan):
    script = plan("apps", needs="earlier", server_token_hash="earlier")[1]
    assert json.loads(sent_patch(script, 'echo "$1"')) == {"stringData": {"agentToken": "agent-earlier"}}


def test_without_its_agent_token_only_a_snapshot_of_the_same_cluster_is_restored(plan, monkeypatch):
    monkeypatch.delitem(AGENTS, "earlier")
    monkeypatch.setattr(restore_downstream, "token_hash", lambda token: token)
    monkeypatch.setitem(OUTPUTS, "serverTokens", {"apps": [{"token": "earlier", "clusterId": "c-m-0"}]})
    with pytest.raises(Refused, match="whose agent token is not stored"):
        plan("apps", needs="earlier")
    OUTPUTS["serverTokens"]["apps"][0]["clusterId"] = "c-m-1"
    script = plan("apps", needs="earlier")[1]
    assert json.loads(sent_patch(script, 'echo "$1"')) == {"stringData": {"serverToken": "earlier"}}


def test_a_downstream_restore_takes_the_next_generation_of_ranchers_own_record(plan):
    request = json.loads(words(plan("apps", needs="now")[1], "--patch")[-1])["spec"]["rkeConfig"]
    assert request == {"etcdSnapshotRestore": {"name": "apps-s3-x", "generation": 5, "restoreRKEConfig": "none"}}
    assert '{"etcdBackupId": "c-2:c-2-ms-x"}' in words(plan("old")[1], "curl")
    with pytest.raises(Refused, match="Rancher has no record"):
        plan("apps", needs="now", record=None)


def test_a_management_cluster_with_no_servers_on_ec2_gets_no_steps_for_ec2(plan, monkeypatch):
    monkeypatch.setattr(Rke2OnAws, "ec2_servers_region", None)
    with pytest.raises(Refused, match="no restore steps for this kind"):
        plan("local", needs="now")
