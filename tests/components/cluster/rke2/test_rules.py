"""Tests the checks that need no resources: of releases, subnets, nodes and the servers' permissions."""

import json
from types import SimpleNamespace

import pytest

from ranchstack.components.backups.settings import SnapshotSchedule
from ranchstack.components.cluster.rke2.documents import server_policy
from ranchstack.components.cluster.rke2.network.existing import nat_cidrs, shared_vpc
from ranchstack.components.cluster.rke2.node_check import replaced_nodes, require_ready
from ranchstack.components.cluster.rke2.plan import plan
from ranchstack.components.cluster.rke2.settings import Rke2AwsSettings
from ranchstack.components.errors import NotReady, Refused
from ranchstack.sandbox.world.aws.permissions import is_allowed


def subnet(zone, vpc="vpc-1", cidr="10.1.0.0/24"):
    return SimpleNamespace(id=f"subnet-{zone}", availability_zone=zone, vpc_id=vpc, cidr_block=cidr)


def node(name, number, ready="True", digest="new"):
    return {
        "metadata": {
            "name": name,
            "labels": {"ranchstack/server": str(number)},
            "annotations": {"ranchstack/plan": digest},
        },
        "status": {
            "conditions": [{"type": "Ready", "status": ready}],
            "nodeInfo": {"kubeletVersion": "v1.33.1+rke2r1"},
        },
    }


@pytest.mark.parametrize(
    ("version", "on_disk"),
    [("v1.30.9+rke2r1", 63), ("v1.33.3+rke2r1", 63), ("v1.33.4+rke2r1", 21), ("v1.34.1+rke2r1", 21)],
)
def test_a_release_with_one_retention_count_keeps_every_snapshot_in_s3(version, on_disk):
    settings = Rke2AwsSettings(region="us-east-1", api={"allowed_cidrs": ["203.0.113.0/24"]})
    config = json.loads(plan(settings, version, "api", SnapshotSchedule(), serial="1"))["config"]
    assert config["etcd-snapshot-retention"] == on_disk
    # Any other S3 option would make RKE2 ignore the Secret.
    assert {key for key in config if key.startswith("etcd-s3")} == {"etcd-s3", "etcd-s3-config-secret"}


@pytest.mark.parametrize(
    ("private", "public", "reason"),
    [
        ([subnet("a"), subnet("b", vpc="vpc-2")], [], "vpc-1 and vpc-2"),
        ([subnet("a"), subnet("a")], [], "share a zone"),
        ([subnet("a"), subnet("b")], [subnet("a")], "none is in b"),
        ([subnet("a", cidr="10.42.8.0/24")], [], "overlaps 10.42.0.0/16"),
    ],
)
def test_subnets_that_could_not_work_are_refused(private, public, reason):
    with pytest.raises(Refused, match=reason):
        shared_vpc(private, public)


def test_a_public_api_needs_the_address_of_a_nat_gateway():
    private, public = (SimpleNamespace(public_ip=ip, regional_nat_gateway_addresses=None) for ip in ("", "192.0.2.7"))
    assert nat_cidrs([private, public], needed=True) == ["192.0.2.7/32"]
    assert nat_cidrs([private], needed=False) == []
    with pytest.raises(Refused, match="no public NAT gateway"):
        nat_cidrs([private], needed=True)


def test_only_a_dead_server_with_a_replacement_is_removed():
    nodes = [node("replaced", 0, "Unknown"), node("alive", 0), node("down", 1, "Unknown"), node("other", 5, "Unknown")]
    assert replaced_nodes(nodes, ["replacement", "down"]) == ["replaced"]


@pytest.mark.parametrize(
    ("nodes", "reason"),
    [
        ([node("i-0", 0), node("old", 1)], r"server 1 \(i-1\) has not joined"),
        ([node("i-0", 0, digest="old"), node("i-1", 1, "False")], r"server 1 \(i-1\) is not Ready"),
        ([node("i-0", 0), node("i-1", 1, digest="old")], "runs v1.33.1.rke2r1, and has not taken"),
    ],
)
def test_the_wait_names_the_server_that_blocks_it(nodes, reason):
    with pytest.raises(NotReady, match=reason):
        require_ready(nodes, ["i-0", "i-1"], "new")


def test_a_server_that_has_locked_itself_out_reads_only_the_plan():
    session_manager = {
        "Statement": {"Effect": "Allow", "Action": ["ssm:GetParameter", "ssm:GetParameters"], "Resource": "*"}
    }
    policies = [json.loads(server_policy(keys="keys", plan="plan", encryption_key="key")), session_manager]

    def permissions(instance):
        context = {
            "ssm:resourceTag/server-2": "locked-out",
            "ec2:SourceInstanceARN": instance,
            "aws:TagKeys": "server-2",
        }
        actions = (
            "GetParameter",
            "GetParameters",
            "GetParameterHistory",
            "AddTagsToResource",
            "RemoveTagsFromResource",
        )
        asked = ((action, resource) for action in actions for resource in ("keys", "plan", "another"))
        return {
            (action, resource) for action, resource in asked if is_allowed(policies, f"ssm:{action}", resource, context)
        }

    assert permissions("locked-out") == {("GetParameter", "plan"), ("GetParameters", "plan")}
    assert permissions("replacement") >= {("GetParameter", "keys"), ("AddTagsToResource", "keys")}
