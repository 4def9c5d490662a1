"""A first deployment is killed in each of three layers, inspected with `status`, edited by hand, and given a new CA."""

import json
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

from ranchstack.components.rancher.tokens import name_of
from ranchstack.sandbox.world import FailingRequests
from tests.support.certificates import issue
from tests.support.rancher_requests import client
from tests.support.settings import example, on_existing_cluster

CLUSTER, USER = "staging", "ranchstack-staging-etcd-apps"
GONE = ("create", "rancher.rancher/deployment/rancher")


@pytest.fixture(scope="module")
def lab(open_lab):
    backed_up = example("rancher-backup")
    config = on_existing_cluster(
        "staging",
        promoteFrom=None,
        versions={"rancherBackup": backed_up["versions"]["rancherBackup"]},
        rancher={"backup": backed_up["rancher"]["backup"]},
        downstream={"apps": {"bindings": {"pipeline": {"localUser": "pipeline", "role": "cluster-owner"}}}},
    )
    return open_lab("staging", config)


@pytest.fixture(scope="module")
def outputs(lab):
    """After the tests of recovery, this `up` skips every layer. Without them, it is the first deployment."""
    lab.run("up")
    return lab.outputs()


def start_up(lab, layer):
    command = [sys.executable, "-m", "ranchstack", "-C", lab.folder, "up", "staging", "--sandbox", "--yes"]
    return psutil.Popen([*command, "--layer", layer], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def checkpoint(lab, layer):
    return lab.sandbox.folder / f"backend/.pulumi/stacks/ranchstack/staging.{layer}.json"


def wait_until_creating(lab, run, layer, name, after=None):
    """With `after`, also wait until that resource exists and nothing else is being created."""
    while run.poll() is None:
        with suppress(FileNotFoundError, KeyError):
            latest = json.loads(checkpoint(lab, layer).read_text())["checkpoint"]["latest"]
            pending = {one["resource"]["urn"].rpartition("::")[2] for one in latest["pending_operations"]}
            existing = {one["urn"].rpartition("::")[2] for one in latest["resources"]}
            if name in pending and (not after or (after in existing and len(pending) == 1)):
                return
        time.sleep(0.005)
    pytest.fail(f"the run ended before it created {name}")


def kill(run, created=lambda: True):
    """Kill a run. The engine is frozen until its provider has `created` the resource, which is the worst moment."""
    processes = [run, *run.children(recursive=True)]
    for engine in run.children():
        engine.suspend()
    deadline = time.monotonic() + 10
    while not created() and time.monotonic() < deadline:
        time.sleep(0.1)
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    run.wait()


def recover(lab, *args, status=0):
    return json.loads(lab.cli("recover", "staging", "--sandbox", "--json", *args, status=status).stdout)


def status_by_layer(lab, status=0):
    report = json.loads(lab.cli("status", "staging", "--sandbox", "--json", status=status).stdout)
    return report["environments"][0]["layers"]


def credentials_in(layers):
    return {one["name"]: one for layer in layers for one in layer["credentials"]}


def kinds(recovery):
    return {finding["kind"] for finding in recovery["findings"]}


@pytest.mark.step
def test_a_second_run_and_recover_are_refused_while_one_is_alive(lab):
    lab.first_run = start_up(lab, "backups")
    wait_until_creating(lab, lab.first_run, "backups", "backups.expiry", after="backups.apps.key")
    for engine in lab.first_run.children():  # so that it outlasts these commands on a slow machine too
        engine.suspend()
    assert "another run" in lab.cli("up", "staging", "--sandbox", "--yes", status=2).stderr
    # As from another machine, which only the backend's own lock can tell.
    elsewhere = ["sandbox", "run", "--env", "staging", "--", sys.executable, "-m", "ranchstack"]
    assert "that run is alive" in lab.cli(*elsewhere, "recover", "staging", "--yes", status=2).stderr
    assert "locked by" in lab.cli(*elsewhere, "up", "staging", "--yes", status=2).stderr


@pytest.mark.step
def test_a_run_killed_in_backups_is_shown_then_repaired(lab):
    kill(lab.first_run)
    # The key is created too quickly to kill the run then, so write the state that such a kill leaves.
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


@pytest.mark.step
def test_a_run_killed_in_rancher_is_repaired(lab):
    # The backups are created at the same time as Rancher, so the kill would interrupt them too.
    with lab.changing(rancher={"backup": None}, versions={"rancherBackup": None}):
        run = start_up(lab, "rancher")
        wait_until_creating(lab, run, "rancher", "rancher.rancher")
        time.sleep(0.2)
        kill(run, created=lambda: lab.get(CLUSTER, "cattle-system", "secrets", "--selector", "owner=helm")["items"])
        assert kinds(recover(lab, "--yes")) == {"lock", "pendingOperation", "helmRelease"}
    lab.run("up", "--layer", "rancher")


@pytest.mark.step
def test_a_run_killed_in_downstream_is_repaired(lab):
    with lab.changing(downstream={"apps": {"bindings": {"pipeline": None}}}):  # or it might interrupt that user too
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


@pytest.mark.step
def test_nothing_is_duplicated_or_lost_and_nothing_looks_like_drift(lab):
    [key], [credential] = (
        lab.aws("iam").list_access_keys(UserName=USER)["AccessKeyMetadata"],
        lab.rancher("cloudCredential"),
    )
    assert credential["s3credentialConfig"]["accessKey"] == key["AccessKeyId"]
    bindings = sorted(one["name"] for one in lab.rancher("clusterRoleTemplateBinding"))
    assert bindings == ["creator-cluster-owner", "deploy", "pipeline"]
    lab.assert_up_to_date()
    assert {layer["result"] for layer in lab.run("drift").values()} == {"unchanged"}


def test_status_shows_health_backup_age_and_the_days_left_on_everything(lab, outputs):
    layers = status_by_layer(lab)

    assert [(one["healthy"], one["settingsChanged"], one["upstreamChanged"]) for one in layers] == [
        (True, False, False)
    ] * 4
    backups = {one["cluster"]: one for layer in layers for one in layer["backups"]}
    assert {name: one["freshness"] for name, one in backups.items()} == {"local-rancher": "fresh", "apps": "not due"}
    assert 0 <= backups["local-rancher"]["newest"]["ageSeconds"] < 900
    days = {name: one["daysLeft"] for name, one in credentials_in(layers).items()}
    assert days.pop("cluster.ca") > 0 and days.pop("cluster.api-certificate") > 0
    assert days == {
        "backups.apps.key": 364,
        "backups.local-rancher.key": 364,
        "cluster.kubeconfig": None,
        "downstream.apps.deploy-token": 89,
        "downstream.apps.kubeconfig": 29,
        "rancher.api-token": 89,
        "rancher.ca": 3649,
        "rancher.certificate": 364,
    }


def test_up_and_status_report_the_backup_operator_stopped_in_a_skipped_layer(lab, outputs):
    scale = (CLUSTER, "--namespace=cattle-resources-system", "scale", "deployment", "rancher-backup")
    lab.kubectl(*scale, "--replicas=0")
    layer = lab.run("up", status=3)["staging.rancher"]
    printed = lab.cli("status", "staging", "--sandbox", status=3).stdout
    lab.kubectl(*scale, "--replicas=1")

    [problem] = layer["troubles"]
    assert (layer["attempts"], problem in printed, "unhealthy" in printed) == (0, True, True)
    assert (
        "rancher-backup is scaled down to 0 of 1 replicas. `ranchstack up staging --refresh --layer rancher`" in problem
    )


def test_nothing_is_refreshed_while_rancher_is_down(lab, outputs):
    lab.world.faults(FailingRequests("rancher.*", status=503, times=None))
    refusal = lab.cli("up", "staging", "--sandbox", "--yes", "--refresh", status=2)
    lab.world.faults()
    assert "does not answer" in refusal.stderr


def test_edits_by_hand_are_found_by_field(lab, outputs):
    s3 = lab.aws("s3")
    bucket = {"Bucket": outputs["backupBucket"]}
    s3.put_bucket_versioning(**bucket, VersioningConfiguration={"Status": "Suspended"})
    edit = json.dumps({"stringData": {"ca-additional.pem": "edited"}})
    lab.kubectl(CLUSTER, "-n", "cattle-system", "patch", "secret", "tls-ca-additional", "--patch", edit)
    [cluster] = lab.rancher("provisioning.cattle.io.cluster")
    cluster["spec"]["rkeConfig"]["etcd"]["snapshotRetention"] = 1
    with client(lab, outputs) as rancher:
        path = "/k8s/clusters/local/v1/provisioning.cattle.io.clusters/fleet-default/apps"
        rancher.put(path, json=cluster).raise_for_status()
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


def test_with_ranchers_deployment_gone_drift_names_it_and_the_layers_that_it_cannot_compare(lab, outputs):
    lab.kubectl(CLUSTER, "-n", "cattle-system", "delete", "deployment/rancher", "--cascade=foreground")
    layers = lab.run("drift", status=3)
    assert [(step["operation"], step["name"]) for step in layers["staging.rancher"]["steps"]] == [GONE]
    assert [name for name, layer in layers.items() if layer["result"] == "waiting"] == [
        "staging.rancher",
        "staging.downstream",
    ]


def test_a_refresh_brings_rancher_back_and_then_repairs_the_rest(lab, outputs):
    s3 = lab.aws("s3")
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


def test_after_a_change_of_ca_a_leaf_that_expires_soon_needs_attention(lab, outputs):
    root = issue("New root", days=(-1, 3000))
    leaf = issue("Rancher", root, hosts=[lab.config["rancher"]["hostname"]], days=(-80, 10))
    for name, text in {"ca.crt": root.pem, "leaf.crt": leaf.pem, "leaf.key": leaf.key_pem()}.items():
        (lab.folder / name).write_text(text)
    files = {"certificateFile": "leaf.crt", "keyFile": "leaf.key", "caFile": "ca.crt"}
    lab.change(rancher={"tls": {"source": "supplied", **files}})

    lab.run("up", "--layer", "rancher", "--allow", "new-ca")
    assert "downstream.rancher2" in [step["name"] for step in lab.run("up")["staging.downstream"]["steps"]]

    credentials = credentials_in(status_by_layer(lab, status=3))
    assert credentials["rancher.ca"]["daysLeft"] == 2999
    assert {name: one["daysLeft"] for name, one in credentials.items() if one["trouble"]} == {"rancher.certificate": 9}


def test_a_deleted_token_is_reported_and_hides_nothing_else(lab, outputs):
    current = lab.outputs("--layer", "rancher")
    with client(lab, current) as rancher:
        rancher.delete(f"/v3/tokens/{name_of(current['rancherToken'])}").raise_for_status()

    printed = lab.cli("status", "staging", "--sandbox", status=3).stdout

    assert "rancher.api-token: it has expired. `ranchstack up staging" in printed
    assert "rancher.certificate: it expires on" in printed
