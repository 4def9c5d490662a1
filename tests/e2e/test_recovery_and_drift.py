"""A first deployment that is killed in each of three layers, and then edited by hand."""

import json
import ssl
import subprocess
import sys
import time
from contextlib import suppress

import httpx
import psutil
import pytest

from ranchstack.sandbox.world import FailingRequests
from tests.support.settings import on_existing_cluster

CLUSTER, USER = "staging", "ranchstack-staging-etcd-apps"
GONE = ("create", "rancher.rancher/deployment/rancher")


@pytest.fixture(scope="module")
def lab(open_lab):
    return open_lab("staging", on_existing_cluster("staging", promoteFrom=None))


def start_up(lab, layer):
    command = [sys.executable, "-m", "ranchstack", "-C", lab.folder, "up", "staging", "--sandbox", "--yes"]
    return psutil.Popen([*command, "--layer", layer], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def checkpoint(lab, layer):
    return lab.sandbox.folder / f"backend/.pulumi/stacks/ranchstack/staging.{layer}.json"


def wait_until_creating(lab, run, layer, name):
    while run.poll() is None:
        with suppress(FileNotFoundError, KeyError):
            pending = json.loads(checkpoint(lab, layer).read_text())["checkpoint"]["latest"]["pending_operations"]
            if any(one["resource"]["urn"].endswith(f"::{name}") for one in pending):
                return
        time.sleep(0.005)
    pytest.fail(f"the run ended before it created {name}")


def kill(run, made=lambda: True):
    """The engine is frozen until its provider has `made` the resource, so that it dies at the worst moment."""
    processes = [run, *run.children(recursive=True)]
    for engine in run.children():
        engine.suspend()
    patience = time.monotonic() + 10
    while not made() and time.monotonic() < patience:
        time.sleep(0.1)
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    run.wait()


def recover(lab, *args, status=0):
    return json.loads(lab.cli("recover", "staging", "--sandbox", "--json", *args, status=status).stdout)


def kinds(recovery):
    return {finding["kind"] for finding in recovery["findings"]}


def test_a_second_run_and_recover_are_refused_while_one_is_alive(lab):
    lab.first_run = start_up(lab, "backups")
    wait_until_creating(lab, lab.first_run, "backups", "backups.expiry")
    assert "another run" in lab.cli("up", "staging", "--sandbox", "--yes", status=2).stderr
    # As from another machine, which only the backend's own lock can tell.
    elsewhere = ["sandbox", "run", "--env", "staging", "--", sys.executable, "-m", "ranchstack"]
    assert "that run is alive" in lab.cli(*elsewhere, "recover", "staging", "--yes", status=2).stderr
    assert "locked by" in lab.cli(*elsewhere, "up", "staging", "--yes", status=2).stderr


def test_a_run_killed_in_backups_is_shown_then_mended(lab):
    kill(lab.first_run)
    # The key is made too quickly to be caught in the act, so put the state as such a moment leaves it.
    saved = json.loads(checkpoint(lab, "backups").read_text())
    latest = saved["checkpoint"]["latest"]
    [key] = [one for one in latest["resources"] if one["urn"].endswith("::backups.apps.key")]
    latest["resources"].remove(key)
    unfinished = {name: value for name, value in key.items() if name not in ("id", "outputs")}
    latest["pending_operations"].append({"type": "creating", "resource": unfinished})
    checkpoint(lab, "backups").write_text(json.dumps(saved))

    shown = recover(lab, status=3)
    assert kinds(shown) == {"lock", "pendingOperation"}
    assert "(process " in shown["findings"][0]["what"]
    assert json.loads(checkpoint(lab, "backups").read_text()) == saved
    [copy] = recover(lab, "--yes")["copies"]
    assert json.loads((lab.folder / copy).read_text())["deployment"]["pending_operations"]
    assert lab.aws("iam").list_access_keys(UserName=USER)["AccessKeyMetadata"] == []
    lab.run("up", "--layer", "backups", "--layer", "cluster")


def test_a_run_killed_in_rancher_is_mended(lab):
    run = start_up(lab, "rancher")
    wait_until_creating(lab, run, "rancher", "rancher.rancher")
    time.sleep(0.2)
    kill(run, made=lambda: lab.get(CLUSTER, "cattle-system", "secrets", "--selector", "owner=helm")["items"])
    assert kinds(recover(lab, "--yes")) == {"lock", "pendingOperation", "helmRelease"}
    lab.run("up", "--layer", "rancher")


def test_a_run_killed_in_downstream_is_mended(lab):
    run = start_up(lab, "downstream")
    wait_until_creating(lab, run, "downstream", "downstream.apps.cluster")
    while not lab.rancher("provisioning.cattle.io.cluster"):
        assert run.poll() is None
    kill(run)
    [before] = lab.rancher("provisioning.cattle.io.cluster")
    assert "lock" in kinds(recover(lab, "--yes"))
    lab.run("up", "--layer", "downstream")
    [after] = lab.rancher("provisioning.cattle.io.cluster")
    assert after["metadata"]["uid"] == before["metadata"]["uid"]


def test_nothing_is_duplicated_or_lost_and_nothing_looks_like_drift(lab):
    [key], [credential] = (
        lab.aws("iam").list_access_keys(UserName=USER)["AccessKeyMetadata"],
        lab.rancher("cloudCredential"),
    )
    assert credential["s3credentialConfig"]["accessKey"] == key["AccessKeyId"]
    assert [one["name"] for one in lab.rancher("clusterRoleTemplateBinding")] == ["creator-cluster-owner", "deploy"]
    lab.assert_settled()
    assert {layer["result"] for layer in lab.run("drift").values()} == {"unchanged"}
    statuses = json.loads(lab.cli("status", "staging", "--sandbox", "--json").stdout)["environments"][0]["layers"]
    assert [(one["healthy"], one["settingsChanged"], one["upstreamChanged"]) for one in statuses] == [
        (True, False, False)
    ] * 4


def test_nothing_is_refreshed_while_rancher_is_down(lab):
    lab.world.faults(FailingRequests("rancher.*", status=503, times=None))
    refusal = lab.cli("up", "staging", "--sandbox", "--yes", "--refresh", status=2)
    lab.world.faults()
    assert "does not answer" in refusal.stderr


def test_edits_by_hand_are_found_by_field(lab):
    outputs, s3 = lab.outputs(), lab.aws("s3")
    bucket = {"Bucket": outputs["backupBucket"]}
    s3.put_bucket_versioning(**bucket, VersioningConfiguration={"Status": "Suspended"})
    edit = json.dumps({"stringData": {"ca-additional.pem": "edited"}})
    lab.kubectl(CLUSTER, "-n", "cattle-system", "patch", "secret", "tls-ca-additional", "--patch", edit)
    [cluster] = lab.rancher("provisioning.cattle.io.cluster")
    cluster["spec"]["rkeConfig"]["etcd"]["snapshotRetention"] = 1
    url = f"{outputs['rancherUrl']}/k8s/clusters/local/v1/provisioning.cattle.io.clusters/fleet-default/apps"
    authorised = {"Authorization": f"Bearer {outputs['rancherToken']}"}
    trust = ssl.create_default_context(cadata=outputs["rancherCaCertificate"])
    httpx.put(
        url, json=cluster, headers=authorised, verify=trust, proxy=lab.world.environ("staging")["HTTPS_PROXY"]
    ).raise_for_status()
    lab.change(rancher={"replicas": 2})  # not applied yet, and no drift

    before = [checkpoint(lab, layer).read_text() for layer in ("backups", "rancher", "downstream")]
    found = {
        step["name"]: " ".join(step["fields"])
        for layer in lab.run("drift", status=3).values()
        for step in layer["steps"]
    }
    assert [checkpoint(lab, layer).read_text() for layer in ("backups", "rancher", "downstream")] == before
    assert found.keys() == {"backups.versioning", "rancher.tls-ca-additional", "downstream.apps.cluster"}
    assert "versioningConfiguration" in found["backups.versioning"]
    assert "ca-additional.pem" in found["rancher.tls-ca-additional"]
    assert "snapshotRetention" in found["downstream.apps.cluster"]


def test_with_ranchers_deployment_gone_drift_names_it_and_the_layers_that_it_cannot_compare(lab):
    lab.kubectl(CLUSTER, "-n", "cattle-system", "delete", "deployment/rancher", "--cascade=foreground")
    layers = lab.run("drift", status=3)
    assert [(step["operation"], step["name"]) for step in layers["staging.rancher"]["steps"]] == [GONE]
    assert [name for name, layer in layers.items() if layer["result"] == "waiting"] == [
        "staging.rancher",
        "staging.downstream",
    ]


def test_a_refresh_brings_rancher_back_and_then_repairs_the_rest(lab):
    outputs, s3 = lab.outputs(), lab.aws("s3")
    bucket = {"Bucket": outputs["backupBucket"]}

    steps = [(step["operation"], step["name"]) for step in lab.run("up", "--refresh")["staging.rancher"]["steps"]]

    assert steps[0] == GONE
    assert "rancher.bootstrap" not in [name for _, name in steps]
    assert lab.get(CLUSTER, "cattle-system", "deployment/rancher")["status"]["readyReplicas"] == 2
    assert s3.get_bucket_versioning(**bucket)["Status"] == "Enabled"
    assert (
        lab.secret(CLUSTER, "cattle-system", "tls-ca-additional")["ca-additional.pem"]
        == outputs["rancherCaCertificate"]
    )
    assert lab.rancher("provisioning.cattle.io.cluster")[0]["spec"]["rkeConfig"]["etcd"]["snapshotRetention"] == 21
