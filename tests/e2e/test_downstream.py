"""Every kind of downstream cluster is deployed on an existing Rancher, with an existing bucket."""

import base64
import json

import pytest

from ranchstack.sandbox.world import FailingRequests
from tests.support.certificates import issue
from tests.support.settings import changed, example

HOST = "rancher.corp.example.com"
BUCKET_CA = issue("bucket").pem


@pytest.fixture(scope="module")
def lab(open_lab):
    config = changed(changed(example("existing-rancher"), **example("machine-pools")), **example("imported"))
    lab = open_lab("dev", changed(config, disposable=True, backups={"caFile": "bucket.crt"}))
    (lab.folder / "bucket.crt").write_text(BUCKET_CA)
    return lab


@pytest.fixture(scope="module")
def outputs(lab):
    lab.world.withhold()
    lab.run("up")
    return lab.outputs()


def declared(lab, name):
    return next(one for one in lab.rancher("provisioning.cattle.io.cluster") if one["metadata"]["name"] == name)


def test_up_waits_for_people_but_not_for_machine_pools(lab):
    lab.world.withhold("nodes")
    message = lab.run("up", status=3)["dev"]["error"]
    outputs = lab.outputs()
    assert sorted(wait["reason"] for wait in outputs["waitingFor"]) == ["import", "nodes"]
    tokens = {one["clusterId"]: one for one in lab.rancher("clusterRegistrationToken")}
    apps, edge = (tokens[outputs["clusterIds"][name]] for name in ("apps", "edge"))
    assert outputs["joinCommands"] == {"apps": apps["nodeCommand"], "edge": edge["command"]}
    assert "joinCommands.edge" in message and edge["token"] not in message
    assert outputs["kubeconfigs"].keys() == {"batch"}


def test_rancher_has_every_setting(lab, outputs):
    cluster = declared(lab, "apps")
    rke, described = (
        cluster["spec"]["rkeConfig"],
        {one["name"]: one.get("description") for one in lab.rancher("cluster")},
    )
    assert (described["apps"], described["edge"]) == ("Customer-facing applications", "Runs in the warehouse")
    [edge] = [one for one in lab.rancher("cluster") if one["name"] == "edge"]
    assert edge["annotations"]["rancher.io/operations-enabled"] == "false"
    assert cluster["spec"]["localClusterAuthEndpoint"] == {"enabled": True, "fqdn": "apps.k8s.example.com"}
    assert rke["machineGlobalConfig"] == {
        "cluster-cidr": "10.60.0.0/16",
        "service-cidr": "10.61.0.0/16",
        "cluster-dns": "10.61.0.10",
        "ingress-controller": "traefik",
        "tls-san": ["apps.k8s.example.com"],
        "kubelet-arg": ["max-pods=150"],
        "kube-proxy-arg": ["metrics-bind-address=0.0.0.0:10249"],
        "kube-controller-manager-arg": ["terminated-pod-gc-threshold=1000"],
        "kube-scheduler-arg": ["profiling=false"],
        "kube-apiserver-arg": [
            "audit-log-format=json",
            "audit-log-maxage=90",
            "audit-log-maxbackup=10",
            "audit-log-maxsize=100",
            "event-ttl=4h",
        ],
    }
    [servers] = rke["machineSelectorConfig"]
    assert servers["machineLabelSelector"]["matchLabels"] == {"rke.cattle.io/control-plane-role": "true"}
    assert json.loads(servers["config"]["audit-policy-file"])["rules"][-1] == {"level": "Metadata"}
    assert rke["chartValues"]["rke2-coredns"]["nodelocal"]["ip_address"] == "169.254.20.10"
    drain = rke["upgradeStrategy"]["workerDrainOptions"]
    assert (drain["enabled"], drain["deleteEmptyDirData"], drain["timeout"]) == (True, True, 300)
    assert drain["gracePeriod"] == rke["upgradeStrategy"]["controlPlaneDrainOptions"]["gracePeriod"] == 120
    assert rke["upgradeStrategy"]["workerConcurrency"] == "20%"
    assert not declared(lab, "batch")["spec"]["rkeConfig"]["upgradeStrategy"]["workerDrainOptions"].get("enabled")


def test_snapshots_go_to_the_existing_bucket(lab, outputs):
    etcd = declared(lab, "apps")["spec"]["rkeConfig"]["etcd"]
    s3 = etcd["s3"]
    assert (etcd["snapshotScheduleCron"], etcd["snapshotRetention"]) == ("0 */12 * * *", 14)
    assert (s3["endpoint"], s3["bucket"], s3["folder"]) == ("s3.example.com:9000", "snapshots", "etcd/prod/apps/")
    assert s3["endpointCA"] == BUCKET_CA
    [credential] = [one for one in lab.rancher("cloudCredential") if one["id"] == s3["cloudCredentialName"]]
    assert credential["s3credentialConfig"]["secretKey"] == outputs["backupSecretKeys"]["apps"]
    assert outputs["backupFolders"].keys() == {"apps", "batch"}


def test_machines_are_spread_over_the_zones_private_and_encrypted(lab, outputs):
    configs = {one["metadata"]["name"]: one for one in lab.rancher("rke-machine-config.cattle.io.amazonec2config")}
    pools = declared(lab, "batch")["spec"]["rkeConfig"]["machinePools"]
    placed = [
        (bool(one.get("etcdRole")), configs[one["machineConfigRef"]["name"]]["zone"], one["quantity"]) for one in pools
    ]
    assert placed == [(True, "a", 1), (True, "b", 1), (True, "c", 1), (False, "a", 2), (False, "b", 1), (False, "c", 1)]
    for config in configs.values():
        assert config["privateAddressOnly"] and config["encryptEbsVolume"] and config["securityGroupReadonly"]
        assert config["httpTokens"] == "required"


def test_each_subject_is_bound_and_the_deploy_user_has_its_own_token(lab, outputs):
    apps, users = outputs["clusterIds"]["apps"], {one["username"]: one["id"] for one in lab.rancher("user")}
    bindings = [one for one in lab.rancher("clusterRoleTemplateBinding") if one["clusterId"] == apps]
    assert {one["name"]: one.get("userId") or one["groupPrincipalId"] for one in bindings} == {
        "creator-cluster-owner": users["admin"],
        "owner": "u-abc12",
        "support": users["support"],
        "platform": "okta_group://platform",
        "deploy": users["apps-deploy"],
    }
    [token] = [one for one in lab.rancher("token") if one["userId"] == users["apps-deploy"]]
    assert (token["id"], token["clusterId"]) == (outputs["deployTokens"]["apps"].partition(":")[0], apps)
    assert outputs["deployPasswords"].keys() == {"apps"}


def test_the_state_has_no_secret_in_plain_text(lab, outputs):
    state = "".join(path.read_text() for path in (lab.sandbox.folder / "backend").glob(".pulumi/stacks/*/dev.json"))
    keys = [
        config["secretKey"]
        for one in lab.rancher("cloudCredential")
        for name, config in one.items()
        if name.endswith("credentialConfig")
    ]
    secrets = [outputs["rancherToken"], outputs["deployTokens"]["apps"], outputs["deployPasswords"]["apps"], *keys]
    secrets += [one["token"] for one in lab.rancher("clusterRegistrationToken")]
    assert "downstream.edge.cluster" in state
    assert [secret for secret in secrets if secret.rpartition(":")[2] in state] == []


def test_nothing_changes_after_a_refresh(lab, outputs):
    lab.assert_up_to_date()
    lab.pulumi("refresh", "--yes", "--skip-preview", "-s", "dev")
    lab.assert_up_to_date()


@pytest.mark.long
def test_a_display_name_comes_and_goes_and_status_has_a_row_for_each_cluster(lab, outputs):
    def shown():
        clusters = {one["id"]: one for one in lab.rancher("cluster")}
        own = (clusters[outputs["clusterIds"][name]] for name in ("apps", "batch", "edge"))
        return [(one["name"], one["annotations"].get("ui.rancher/badge-text")) for one in own]

    events = lab.world.rancher_events(HOST)
    names = {"apps": "The shop", "batch": "Night jobs", "edge": "depot"}
    with lab.changing(downstream={key: {"displayName": name} for key, name in names.items()}):
        lab.run("up")
        assert shown() == [("apps", "The shop"), ("batch", "Night jobs"), ("depot", None)]
        assert lab.outputs()["kubeconfigs"] == outputs["kubeconfigs"]
        [environment] = json.loads(lab.cli("status", "dev", "--sandbox", "--json", status=None).stdout)["environments"]
    rows = {one["name"]: one for one in environment["layers"][0]["clusters"]}
    assert {name: (one["displayName"], one["lastResult"], one["healthy"]) for name, one in rows.items()} == {
        key: (name, "succeeded", True) for key, name in names.items()
    }
    assert rows["apps"]["kubernetes"]["running"] == outputs["downstreamVersions"]["apps"]

    lab.run("up")
    assert shown() == [("apps", None), ("batch", None), ("edge", None)]
    assert lab.world.rancher_events(HOST) == events
    lab.assert_up_to_date()


@pytest.mark.long
def test_a_new_key_needs_consent_in_the_run_that_deletes_the_cluster(lab, outputs):
    def refusal(*args):
        return lab.cli("up", "dev", "--sandbox", "--yes", *args, status=2).stderr

    lab.change(downstream={"edge": None, "depot": lab.config["downstream"]["edge"]})
    assert "keep the key edge and set displayName" in refusal()
    assert "set displayName" in lab.pulumi("up", "--yes", "--skip-preview", "-s", "dev", status=255).stdout
    assert "set displayName" in refusal("--layer", "downstream.edge")
    lab.run("up", "--layer", "downstream.depot")
    assert "set displayName" in refusal()
    lab.run("up", "--allow", "downstream.edge.cluster")
    assert {one["name"] for one in lab.rancher("cluster")} == {"local", "apps", "batch", "depot"}


def test_an_unknown_user_is_refused_before_the_cluster_is_created(lab, outputs):
    lab.change(downstream={"extra": {"bindings": {"gone": {"userId": "u-gone1"}}}})
    # The sandbox simulates every user whom the settings name, unless told to fail.
    lab.world.faults(FailingRequests(host=HOST, path="/v3/users/u-gone1", status=404))
    done = lab.pulumi("up", "--yes", "--skip-preview", "-s", "dev", status=255)
    assert f"downstream.extra.bindings.gone.userId: Rancher at {HOST} shows no user u-gone1" in done.stdout
    assert not [one for one in lab.rancher("cluster") + lab.rancher("cloudCredential") if "extra" in one["name"]]
    lab.world.faults()


def test_destroy_leaves_the_rancher_as_it_was(lab, outputs):
    lab.run("destroy")
    assert [one["name"] for one in lab.rancher("cluster")] == ["local"]
    assert lab.rancher("cloudCredential") == []
    assert [one["globalRoleId"] for one in lab.rancher("globalRoleBinding")] == ["admin"]
    assert "apps-deploy" not in [one["username"] for one in lab.rancher("user")]


def test_rke1_is_planned_by_the_pinned_plugin(lab):
    lab.config = example("rke1", rancher=lab.config["rancher"], backups={"caFile": "bucket.crt"})
    lab.change()
    plan = json.loads(lab.pulumi("preview", "--json", "--show-secrets", "-s", "dev").stdout)
    planned = {step["urn"].rpartition("::")[2]: step["newState"] for step in plan["steps"] if "newState" in step}
    assert planned["downstream.legacy.rancher2"]["inputs"]["version"] == "9.2.0"
    cluster = planned["downstream.legacy.cluster"]
    assert cluster["protect"] and "downstream.legacy.rancher2" in cluster["provider"]
    assert cluster["inputs"]["clusterAuthEndpoint"] == {"enabled": True, "fqdn": "legacy.k8s.example.com"}
    services = cluster["inputs"]["rkeConfig"]["services"]
    assert services["kubelet"] == {"clusterDnsServer": "10.61.0.10", "extraArgs": {"max-pods": "150"}}
    assert services["kubeApi"]["secretsEncryptionConfig"] == {"enabled": True}
    backups = services["etcd"]["backupConfig"]
    assert (backups["intervalHours"], backups["retention"]) == (6, 21)
    assert backups["s3BackupConfig"]["endpoint"] == "s3.eu-west-1.amazonaws.com"
    assert base64.b64decode(backups["s3BackupConfig"]["customCa"]).decode() == BUCKET_CA


def test_the_sandboxes_provider_recognizes_rke1_and_rejects_it(lab, monkeypatch):
    monkeypatch.delenv("RANCHSTACK_SANDBOX_RKE1_PROVIDER", raising=False)
    assert "does not support RKE1" in lab.run("up", status=1)["dev"]["error"]
    # By then the key had been tried, and had left nothing behind.
    assert lab.aws("s3").list_objects_v2(Bucket="example-etcd-snapshots")["KeyCount"] == 0
