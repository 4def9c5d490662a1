"""A protected environment's backups are verified, taken, restored in Rancher, and taken again before an upgrade."""

import json
import ssl
from contextlib import contextmanager

import httpx
import pytest
from tenacity import Retrying, stop_after_delay, wait_fixed

from tests.support.canaries import forms_of
from tests.support.printed_steps import follow
from tests.support.settings import example

OLD, NEW = "v1.34.9+rke2r1", "v1.34.9+rke2r2"
APPS = "/v1/provisioning.cattle.io.clusters/fleet-default/apps"


@pytest.fixture(scope="module")
def lab(open_lab):
    lab = open_lab("prod", example("rancher-backup", versions={"downstream": OLD}, downstream={"apps": {}}))
    lab.run("up")
    lab.published = lab.outputs()
    return lab


def backup(lab, command, *args, status=0):
    report = json.loads(lab.cli("backup", command, "prod", *args, "--sandbox", "--json", status=status).stdout)
    return {one["cluster"]: one for one in report["clusters"]} if "clusters" in report else report


@contextmanager
def denied(lab, action):
    iam, named = lab.aws("iam"), {"UserName": "ranchstack-prod-etcd-apps", "PolicyName": "etcd-snapshots"}
    policy = json.dumps(iam.get_user_policy(**named)["PolicyDocument"])
    iam.put_user_policy(**named, PolicyDocument=policy.replace(action, "s3:GetObjectAcl"))
    yield
    iam.put_user_policy(**named, PolicyDocument=policy)


def carried_out(lab):
    [control_plane] = lab.rancher("rke.cattle.io.rkecontrolplane")
    return control_plane["notes"]


def ask_rancher(lab, **requests):
    """Send requests as Rancher's dashboard does, and wait for each."""
    done = len(carried_out(lab)) + len(requests)
    with httpx.Client(
        base_url=lab.published["rancherUrl"],
        headers={"Authorization": f"Bearer {lab.published['rancherToken']}"},
        verify=ssl.create_default_context(cadata=lab.published["rancherCaCertificate"]),
        proxy=lab.world.environ("prod")["HTTPS_PROXY"],
    ) as rancher:
        cluster = rancher.get(APPS).json()
        cluster["spec"]["rkeConfig"] |= requests
        rancher.put(APPS, json=cluster).raise_for_status()
    for attempt in Retrying(stop=stop_after_delay(30), wait=wait_fixed(0.2), reraise=True):
        with attempt:
            assert len(carried_out(lab)) == done


def declared(lab):
    [cluster] = lab.rancher("provisioning.cattle.io.cluster")
    return cluster["spec"]


def test_a_new_cluster_passes_and_a_policy_without_delete_does_not(lab):
    passed = backup(lab, "verify")
    assert {name: one["freshness"] for name, one in passed.items()} == {"local-rancher": "fresh", "apps": "not due"}
    with denied(lab, "s3:DeleteObject"):
        failed = backup(lab, "verify", status=3)
    assert failed["apps"]["rights"] == {"list": True, "put": True, "get": True, "delete": False}
    assert "It needs s3:DeleteObject" in failed["apps"]["troubles"][0]
    assert failed["local-rancher"]["ok"]


def test_a_snapshot_restored_by_its_printed_steps_leaves_no_diff(lab):
    name = backup(lab, "now", "apps")["snapshot"]["name"]
    plan = backup(lab, "restore", "apps", name)
    assert "which the cluster has now" in plan["notes"][0]
    follow(lab, plan["steps"][:-1])  # the last is `up`
    ask_rancher(lab, rotateCertificates={"generation": 1})
    assert f"restored {lab.rancher('rke.cattle.io.etcdsnapshot')[0]['metadata']['name']}" in carried_out(lab)

    assert lab.run("drift")["prod"]["steps"] == []
    assert lab.run("up", "--refresh")["prod"]["steps"] == []  # from here on the state holds these requests


def test_an_upgrade_is_refused_while_its_backup_fails_and_by_plain_pulumi(lab):
    lab.change(versions={"downstream": NEW})
    with denied(lab, "s3:PutObject"):
        message = lab.cli("up", "prod", "--sandbox", "--yes", status=2).stderr
    assert "Rancher reports that the snapshot failed" in message
    assert "--allow no-backup:downstream.apps" in message
    assert "needs a fresh backup" in lab.pulumi("up", "-s", "prod", "--yes", "--skip-preview", status=255).stdout
    assert declared(lab)["kubernetesVersion"] == OLD


def test_an_upgrade_is_backed_up_first_and_repeats_no_earlier_request(lab):
    again = declared(lab)["rkeConfig"]["etcdSnapshotRestore"] | {"generation": 2}
    ask_rancher(lab, etcdSnapshotRestore=again, rotateCertificates={"generation": 2})
    before = carried_out(lab)
    lab.change(versions={"rancher": "2.14.4"})
    lab.run("up")

    assert carried_out(lab) == [*before, "took a snapshot"]
    assert lab.rancher("rke.cattle.io.etcdsnapshot")[-1]["notes"]["kubernetesVersion"] == OLD
    assert declared(lab)["kubernetesVersion"] == NEW
    assert declared(lab)["rkeConfig"]["rotateCertificates"]["generation"] == 2
    listed = backup(lab, "list")
    assert [one["name"].split("-")[1] for one in listed["local-rancher"]["snapshots"]] == ["on", "scheduled"]
    assert [one["metadata"]["name"] for one in lab.get("prod", "default", "backups")["items"]] == ["rancher-scheduled"]
    assert len(listed["apps"]["snapshots"]) == 2


def test_the_steps_for_ranchers_data_fetch_its_key_and_do_not_show_it(lab):
    name = backup(lab, "now", "local-rancher")["snapshot"]["name"]
    printed = lab.cli("backup", "restore", "prod", "local-rancher", name, "--sandbox").stdout
    assert f'"backupFilename": "{name}", "prune": true' in printed
    assert "It holds the data of Rancher 2.14.4." in printed
    assert "ranchstack output prod rancherBackupEncryption --show-secrets" in printed
    [key] = json.loads(lab.published["rancherBackupEncryption"])["resources"][0]["providers"][0]["secretbox"]["keys"]
    assert not any(form in printed for form in forms_of(key["secret"]))
