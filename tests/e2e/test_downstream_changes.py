"""Running clusters in a protected environment on Rancher 2.15 get the changes that people usually make."""

import json

import pytest

from ranchstack.sandbox.world import BusyRancher, ShortJoinTokens
from tests.support.settings import changed, example

pytestmark = pytest.mark.long

OLD, NEW = "v1.34.9+rke2r1", "v1.34.9+rke2r2"
OLD_AMI, NEW_AMI = "ami-0123456789abcdef0", "ami-0fedcba9876543210"
PLATFORM = {"group": "okta_group://platform", "role": "cluster-owner"}
BUCKET = {key: value for key, value in example("rke1").items() if key.startswith("backup")}


@pytest.fixture(scope="module")
def lab(open_lab):
    bindings = {"platform": PLATFORM, "admin": {"username": "admin", "role": "cluster-owner"}}
    clusters = {"apps": {"bindings": bindings}, "batch": {"kubernetesVersion": OLD, "readyTimeoutSeconds": 3600}}
    config = changed(example("machine-pools"), versions={"rancher": "2.15.0"}, downstream=clusters, **BUCKET)
    lab = open_lab("prod", config)
    lab.run("up")
    return lab


def bindings(lab):
    cluster_id = next(one["id"] for one in lab.rancher("cluster") if one["name"] == "apps")
    return [one for one in lab.rancher("clusterRoleTemplateBinding") if one["clusterId"] == cluster_id]


def images(lab):
    """Return the image in the configuration of each etcd pool."""
    configs = lab.rancher("rke-machine-config.cattle.io.amazonec2config")
    return {one["zone"]: one["ami"] for one in configs if "servers" in one["metadata"]["name"]}


def test_the_provider_is_given_the_timeout(lab):
    state = json.loads(lab.pulumi("stack", "export", "-s", "prod").stdout)["deployment"]["resources"]
    [cluster] = [one for one in state if one["urn"].endswith("::downstream.batch.cluster")]
    assert cluster["customTimeouts"] == {"create": 3600, "update": 3600}


def test_a_renamed_binding_stays_and_a_rotated_join_command_is_published(lab):
    before, old = bindings(lab), lab.outputs()
    assert [one["name"] for one in before] == ["creator-cluster-owner", "platform"]
    lab.world.faults(ShortJoinTokens(0))
    lab.world.faults()
    lab.change(downstream={"apps": {"bindings": {"platform": None, "owners": PLATFORM}}})
    assert lab.run("up")["prod"]["steps"] == []

    assert bindings(lab) == before
    outputs = lab.outputs()
    [token] = [one for one in lab.rancher("clusterRegistrationToken") if one["clusterId"] == before[0]["clusterId"]]
    assert outputs["joinCommands"]["apps"] == token["nodeCommand"] != old["joinCommands"]["apps"]
    assert outputs["renewals"]["downstream.apps.join-command"] == token["expiresAt"].replace("Z", "+00:00")


def test_an_upgrade_that_a_busy_rancher_has_not_begun_is_not_reported_as_done(lab):
    lab.world.faults(BusyRancher(600))
    lab.change(versions={"downstream": NEW}, downstream={"apps": {"readyTimeoutSeconds": 2}})
    error = lab.run("up", "--allow", "no-backup:downstream.apps", status=1)["prod"]["error"]
    assert "has not yet applied its kubernetesVersion" in error
    assert lab.outputs()["provenVersions"]["downstream"] == [OLD]
    lab.world.faults()
    lab.change(downstream={"apps": {"readyTimeoutSeconds": None}})
    lab.run("up", "--allow", "no-backup:downstream.apps")


def test_a_new_image_follows_a_backup_and_reaches_one_etcd_pool_at_a_time(lab):
    lab.change(downstream={"batch": {"nodes": {"ami": NEW_AMI}, "readyTimeoutSeconds": 2}})
    refusal = lab.pulumi("up", "-s", "prod", "--yes", "--skip-preview", status=255).stdout
    assert "downstream.batch.nodes: the etcd machines of downstream.batch change, which needs a fresh" in refusal

    lab.world.withhold("nodes")
    error = lab.run("up", status=1)["prod"]["error"]
    assert "has not yet replaced machine batch-servers-a" in error
    assert images(lab) == {"a": NEW_AMI, "b": OLD_AMI, "c": OLD_AMI}
    assert {one["spec"]["clusterName"] for one in lab.rancher("rke.cattle.io.etcdsnapshot")} == {"batch"}
    assert lab.outputs()["kubeconfigs"].keys() == {"apps", "batch"}

    lab.world.withhold()
    lab.change(downstream={"batch": {"readyTimeoutSeconds": None}})
    lab.run("up")
    assert {one["spec"]["ami"] for one in lab.rancher("rke-machine.cattle.io.amazonec2machine")} == {NEW_AMI}
    lab.assert_up_to_date()


def test_pools_shrink_only_with_consent_and_etcd_after_a_snapshot(lab):
    def machines():
        return len(lab.rancher("rke-machine.cattle.io.amazonec2machine"))

    count, snapshots = "downstream.batch.nodes.pools.servers.count", len(lab.rancher("rke.cattle.io.etcdsnapshot"))
    lab.change(downstream={"batch": {"nodes": {"pools": {"servers": {"count": 1}}}}})
    assert f"--allow {count}" in lab.cli("up", "prod", "--sandbox", "--yes", status=2).stderr
    assert f"{count}: going from 3 to 1" in lab.pulumi("up", "-s", "prod", "--yes", "--skip-preview", status=255).stdout
    assert machines() == 7

    lab.run("up", "--allow", count)
    assert machines() == 5
    assert len(lab.rancher("rke.cattle.io.etcdsnapshot")) > snapshots


def test_a_security_group_that_does_not_exist_is_refused(lab):
    ec2 = lab.aws("ec2")
    [group] = ec2.describe_security_groups(Filters=[{"Name": "group-name", "Values": ["batch-nodes"]}])[
        "SecurityGroups"
    ]
    ec2.delete_security_group(GroupId=group["GroupId"])
    message = lab.run("up", "--force", status=2)["prod"]["error"]
    assert "downstream.batch.nodes.securityGroups" in message and "no security group named batch-nodes" in message
