"""Tests a pool's security groups, looked up in moto."""

import asyncio

import boto3
import pytest
from moto import mock_aws

from ranchstack.components import Ec2Nodes, Refused
from ranchstack.components.downstream.security_groups import require_security_groups
from tests.support.settings import changed, example


@mock_aws
def test_only_a_group_of_that_name_in_the_pools_vpc_counts():
    ec2 = boto3.client("ec2", region_name="us-east-1")
    ours, other = (ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"] for _ in range(2))
    for name, vpc in [("nodes", ours), ("ingress", other)]:
        ec2.create_security_group(GroupName=name, Description=name, VpcId=vpc)

    def check(*names):
        nodes = changed(
            example("machine-pools")["downstream"]["batch"]["nodes"], vpcId=ours, securityGroups=list(names)
        )
        asyncio.run(require_security_groups(Ec2Nodes.model_validate(nodes), "id", "secret", "securityGroups"))

    check("nodes")
    with pytest.raises(Refused, match=r"securityGroups: .* has no security group named ingress or node\."):
        check("nodes", "ingress", "node")
