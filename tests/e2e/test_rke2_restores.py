"""The runbooks for the loss of every server and for the rollback of an upgrade are followed step by step."""

import base64
import json
import re
import shlex

import pytest
from cryptography import x509
from tenacity import Retrying, stop_after_delay, wait_fixed

from tests.e2e.test_rke2 import CLUSTER, servers, versions
from tests.support.printed_steps import backup_now, in_bash, restore_plan
from tests.support.settings import ROOT, example

pytestmark = pytest.mark.long

OLD, NEW = "v1.34.9+rke2r1", "v1.35.6+rke2r1"


@pytest.fixture(scope="module")
def lab(open_lab):
    config = example("rke2", layout="split", versions={"downstream": OLD}, downstream={"apps": {}})
    lab = open_lab("dev", config)
    lab.run("up")
    return lab


def server_ids(lab):
    return [server["InstanceId"] for server in servers(lab)]


def on_server(lab, server, commands):
    """The sandbox has no Session Manager, so Run Command carries the lines."""
    ssm = lab.aws("ssm")
    sent = ssm.send_command(InstanceIds=[server], DocumentName="AWS-RunShellScript", Parameters={"commands": commands})
    for attempt in Retrying(stop=stop_after_delay(60), wait=wait_fixed(0.2), reraise=True):
        with attempt:
            run = ssm.get_command_invocation(CommandId=sent["Command"]["CommandId"], InstanceId=server)
            assert run["Status"] != "InProgress"
    assert run["Status"] == "Success", (commands, run["StandardErrorContent"])


def on_own_machine(lab, command):
    match shlex.split(command):
        case ["aws", "ssm", "start-session", "--region", "us-east-1", "--target", server]:
            assert server in server_ids(lab)
        case ["aws", "ssm", "put-parameter", "--region", "us-east-1", "--name", name, "--overwrite", "--value", value]:
            lab.aws("ssm").put_parameter(Name=name, Overwrite=True, Value=value)
        case _:
            in_bash(lab, command)


def restore(lab, snapshot):
    for step in restore_plan(lab, "local", snapshot)["steps"]:
        named = server_ids(lab) if step["text"].startswith("On every") else re.findall(r"\bi-\w+", step["text"])
        for server in named:
            on_server(lab, server, [line for line in step["commands"] if not line.startswith("read ")])
        for command in [] if named else step["commands"]:
            on_own_machine(lab, command)


def test_the_plan_changes_with_the_administrators_certificate(lab):
    outputs = lab.outputs()
    pem = base64.b64decode(json.loads(outputs["kubeconfig"])["users"][0]["user"]["client-certificate-data"])
    plan = lab.aws("ssm").get_parameter(Name=outputs["keysParameter"].replace("/keys", "/plan"))["Parameter"]
    assert json.loads(plan["Value"])["serial"] == str(x509.load_pem_x509_certificate(pem).serial_number)


def test_every_server_is_lost(lab):
    before, lost, snapshot = lab.outputs(), server_ids(lab), backup_now(lab, "local")
    lab.aws("ec2").terminate_instances(InstanceIds=lost)

    [refresh] = re.findall(r"pulumi (refresh .*\*.*)", (ROOT / "docs/restores.md").read_text())
    lab.pulumi(*shlex.split(refresh.replace("prod", "dev")), "--yes")
    lab.run("up", "--layer", "cluster", status=3)
    assert [wait["reason"] for wait in lab.outputs()["waitingFor"]] == ["restore"]
    restore(lab, snapshot)

    after = lab.outputs()
    assert after["serverIds"] == server_ids(lab) and set(lost).isdisjoint(after["serverIds"])
    assert versions(lab) == dict.fromkeys(after["serverIds"], OLD)
    for key in ("kubeconfig", "rancherToken", "rancherCaCertificate", "clusterIds"):
        assert after[key] == before[key], key
    assert lab.releases(CLUSTER, "cattle-system")["rancher"]["version"] == 1
    lab.cli("status", "dev", "--sandbox")


def test_an_upgrade_is_rolled_back_only_by_a_restore(lab):
    snapshot, ids = backup_now(lab, "local"), server_ids(lab)
    lab.change(versions={"kubernetes": NEW})
    lab.run("up", "--layer", "cluster", "--allow", "backed-up:kubernetes")
    assert versions(lab) == dict.fromkeys(ids, NEW)

    lab.change(versions={"kubernetes": OLD})
    refused = lab.cli(
        "up", "dev", "--layer", "cluster", "--allow", "rollback:kubernetes", "--sandbox", "--yes", status=2
    )
    assert "a server runs 1.35" in " ".join((refused.stdout + refused.stderr).split())
    restore(lab, snapshot)

    assert versions(lab) == dict.fromkeys(ids, OLD)
    assert lab.outputs()["kubernetesVersion"] == OLD.removeprefix("v")
    lab.assert_up_to_date("--layer", "cluster")
