"""Rotations of backup keys (split layout) and deploy keys (single layout) are stopped at every step."""

import base64
import json

import pytest

from ranchstack.automation.pulumi_cli.state import outputs_of
from ranchstack.components.gitops.keys import SshKey
from ranchstack.sandbox.world.faults import FailingRequests, StuckPod
from tests.support.rancher_requests import client
from tests.support.settings import example, on_existing_cluster

APPS, DATA = "backups.apps", "backups.local-rancher"
PLANS = "/k8s/clusters/local/api/v1/namespaces/fleet-default/secrets"


def phases(outcomes):
    return {name: outcome["phase"] for name, outcome in outcomes.items()}


@pytest.fixture(scope="module")
def lab(open_lab):
    backed_up = example("rancher-backup")
    config = on_existing_cluster(
        layout="split",
        versions={"rancherBackup": backed_up["versions"]["rancherBackup"]},
        rancher={"backup": backed_up["rancher"]["backup"]},
        downstream={"apps": {"bindings": None}},
    )
    return open_lab("dev", config)


@pytest.fixture(scope="module")
def first(lab):
    lab.run("up")
    return lab.outputs()


def in_iam(lab, cluster):
    listed = lab.aws("iam").list_access_keys(UserName=f"ranchstack-dev-etcd-{cluster}")["AccessKeyMetadata"]
    return {key["AccessKeyId"] for key in listed}


def working_keys(lab, first):
    """Write to the bucket with each consumer's key, and return the access keys by consumer."""
    [credential] = (one["s3credentialConfig"] for one in lab.rancher("cloudCredential"))
    operator = lab.secret("dev", "cattle-resources-system", "rancher-backup-keys")
    with client(lab, first) as rancher:
        answer = rancher.get(PLANS)
    plan = json.loads(base64.b64decode(answer.json()["items"][0]["data"]["appliedPlan"]))
    node = json.loads(base64.b64decode(plan["files"][0]["content"]))
    in_use = {
        "credential": ("apps", credential["accessKey"], credential["secretKey"]),
        "node": ("apps", node["etcd-s3-access-key"], node["etcd-s3-secret-key"]),
        "operator": ("local-rancher", operator["accessKey"], operator["secretKey"]),
    }
    for folder, access_key, secret_key in in_use.values():
        assert access_key in in_iam(lab, folder)
        s3 = lab.aws("s3", key=(access_key, secret_key))
        s3.put_object(Bucket=first["backupBucket"], Key=f"{folder}/written-by-the-test", Body=b"")
    return {holder: access_key for holder, (_, access_key, _) in in_use.items()}


def old_keys(first):
    keys = first["backupAccessKeys"]
    return {"credential": keys["apps"], "node": keys["apps"], "operator": keys["local-rancher"]}


def test_a_second_key_created_by_hand_blocks_the_rotation(lab, first):
    iam, user = lab.aws("iam"), "ranchstack-dev-etcd-apps"
    theirs = iam.create_access_key(UserName=user)["AccessKey"]["AccessKeyId"]
    [problem] = lab.rotate("backup-keys", status=2)
    iam.delete_access_key(UserName=user, AccessKeyId=theirs)
    assert (problem["setting"], theirs in problem["message"]) == (APPS, True)


def test_a_pending_change_of_the_settings_blocks_the_rotation(lab, first):
    lab.change(downstream={"apps": {"description": "Not deployed yet"}})
    [problem] = lab.rotate("backup-keys", "--cluster=apps", status=2)
    lab.change(downstream={"apps": {"description": None}})
    assert (problem["setting"], "update downstream.apps.cluster" in problem["message"]) == ("dev.downstream", True)
    assert len(in_iam(lab, "apps")) == 1


def test_a_key_that_is_not_verified_is_given_to_nobody(lab, first):
    lab.world.faults(FailingRequests("s3.*", f"/{first['backupBucket']}/", "PUT", 403, times=None))
    outcomes = lab.rotate("backup-keys", "--wait=0", status=3)
    lab.world.faults()
    assert phases(outcomes) == {APPS: "made", DATA: "made"}
    assert "S3 does not let it put" in outcomes[APPS]["message"]
    assert in_iam(lab, "apps") == {outcomes[APPS]["old"], outcomes[APPS]["new"]}
    assert working_keys(lab, first) == old_keys(first)


def test_a_consumer_that_fails_to_move_keeps_a_working_key(lab, first):
    lab.world.faults(FailingRequests("rancher.*", "/v3/cloudcredentials/", "PUT", 422, times=None))
    outcomes = lab.rotate("backup-keys", status=1)
    lab.world.faults()
    assert phases(outcomes) == {APPS: "moved", DATA: "moved"}
    assert working_keys(lab, first) == old_keys(first) | {"operator": outcomes[DATA]["new"]}


def test_the_old_key_stays_until_the_nodes_have_the_new_one(lab, first):
    lab.world.withhold("nodes")
    outcomes = lab.rotate("backup-keys", "--wait=0", status=3)
    assert phases(outcomes) == {APPS: "moved", DATA: "rotated"}
    assert "3 of 3 etcd nodes have not taken" in outcomes[APPS]["message"]
    assert in_iam(lab, "local-rancher") == {outcomes[DATA]["new"]}

    lab.pulumi("up", "--yes", "--skip-preview", "--expect-no-changes", "-s", "dev.backups")
    moved = {"credential": outcomes[APPS]["new"], "operator": outcomes[DATA]["new"]}
    assert working_keys(lab, first) == old_keys(first) | moved


def test_the_last_run_revokes_only_what_is_left(lab, first):
    lab.world.withhold()
    before = in_iam(lab, "local-rancher")
    outcomes = lab.rotate("backup-keys")
    new = outcomes[APPS]["new"]
    assert (in_iam(lab, "apps"), in_iam(lab, "local-rancher")) == ({new}, before)
    assert working_keys(lab, first) == {"credential": new, "node": new, "operator": outcomes[DATA]["new"]}
    assert lab.outputs("--layer=backups")["keysCreated"][APPS] > first["keysCreated"][APPS]
    lab.assert_up_to_date("--layer=backups")


def with_flux(open_lab, lab, name, versions, **settings):
    own = {"namespace": "flux", "readyTimeoutSeconds": 25, **settings}
    flux = open_lab(name, example("flux-v1", gitops={"local": {"flux": own}}, versions=versions), beside=lab)
    flux.world.withhold()
    flux.run("up")
    return flux


def key_in_cluster(flux):
    return SshKey.checked(flux.secret(flux.environment, "flux", "flux-ssh")["identity"]).public


def stack_of(flux):
    """Return the stack's outputs, and the names of its private keys."""
    folder = flux.sandbox.rehearsal(flux.environment).folder
    state = json.loads(flux.tool("pulumi", "-C", str(folder), "stack", "export", "-s", flux.environment))
    resources = state["deployment"]["resources"]
    keys = [one["urn"].rpartition("::")[2] for one in resources if one["type"].endswith(":PrivateKey")]
    return outputs_of(resources), sorted(keys)


def waits_for_the_git_host(flux):
    old = key_in_cluster(flux)
    flux.world.withhold("deploy-keys")
    [waiting] = flux.rotate("deploy-key", status=3).values()
    flux.world.withhold()
    assert (waiting["phase"], waiting["old"], key_in_cluster(flux)) == ("made", old, old)
    assert "does not accept the new key" in waiting["message"]
    assert waiting["message"].endswith(f"\n{waiting['new']}")
    return old, waiting["new"]


def finishes(flux, old, new):
    [done] = flux.rotate("deploy-key").values()
    outputs, keys = stack_of(flux)
    assert key_in_cluster(flux) == new != old
    assert done["message"].endswith(f"\n{old}")
    assert (outputs["retiredDeployKeys"], keys) == ({"local": old}, ["gitops.local.deploy-key.1"])
    assert "trial" not in flux.kubectl(flux.environment, "get", "secrets,pods", "--namespace=flux")
    return outputs


def test_flux_moves_only_once_the_git_host_accepts_the_new_key(open_lab, lab):
    versions = {"flux": "2.18.3", "helmOperator": None}
    flux = with_flux(open_lab, lab, "flux2", versions, generation=2, values=None, helmOperator=None)
    created = stack_of(flux)[0]["keysCreated"]
    old, new = waits_for_the_git_host(flux)

    flux.pulumi("up", "--yes", "--skip-preview", "--expect-no-changes", "-s", "flux2")
    between = stack_of(flux)[0]
    coming = between["nextDeployKeys"]["local"]
    assert (between["keysCreated"], coming["publicKey"], key_in_cluster(flux)) == (created, new, old)

    assert finishes(flux, old, new)["keysCreated"] == {"gitops.local": coming["created"]} != created
    assert [one["metadata"]["name"] for one in flux.get("flux2", "flux", "gitrepositories")["items"]] == ["flux-system"]


def test_flux_v1_keeps_the_old_key_until_it_runs_on_the_new_one(open_lab, lab):
    flux = with_flux(open_lab, lab, "flux1", {})
    old, new = waits_for_the_git_host(flux)

    flux.world.faults(StuckPod("flux", "flux-"))
    assert phases(flux.rotate("deploy-key", status=1)) == {"gitops.local": "moved"}
    assert stack_of(flux)[1] == ["gitops.local.deploy-key", "gitops.local.deploy-key.1"]
    flux.world.faults()
    finishes(flux, old, new)
