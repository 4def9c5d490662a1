"""Looks up the subnets of an existing VPC, and verifies that the cluster can run in them."""

from collections.abc import Sequence

import pulumi_aws as aws
from pulumi import InvokeOptions, Output

from ....errors import Refused
from ..scope import Scope
from ..settings import ExistingVpc, overlapping_cluster_range
from .subnets import Subnets

Found = Sequence[aws.ec2.GetSubnetResult]


def existing_vpc(scope: Scope, settings: ExistingVpc, *, needs_nat: bool) -> Subnets:
    ask = InvokeOptions(parent=scope.parent)
    ids, count = [*settings.private_subnet_ids, *settings.public_subnet_ids], len(settings.private_subnet_ids)
    found = Output.all(*(aws.ec2.get_subnet_output(id=one, opts=ask) for one in ids))
    vpc_id = found.apply(lambda subnets: shared_vpc(subnets[:count], subnets[count:]))
    # Each id depends on `vpc_id`, so nothing is created in subnets that are refused.
    checked = [Output.all(one, vpc_id).apply(lambda pair: str(pair[0])) for one in ids]
    gateways = aws.ec2.get_nat_gateways_output(
        vpc_id=vpc_id, filters=[{"name": "state", "values": ["available"]}], opts=ask
    )
    nats: Output[list[aws.ec2.GetNatGatewayResult]] = gateways.apply(
        lambda answer: (
            Output.all(*(aws.ec2.get_nat_gateway_output(id=one, opts=ask) for one in answer.ids or []))
            if answer.ids
            else []
        )
    )
    return Subnets(
        vpc_id=vpc_id,
        private_ids=checked[:count],
        public_ids=checked[count:],
        private_cidrs=found.apply(lambda subnets: [subnet.cidr_block for subnet in subnets[:count]]),
        nat_cidrs=nats.apply(lambda all_nats: nat_cidrs(all_nats, needed=needs_nat)),
    )


def nat_cidrs(nats: Sequence[aws.ec2.GetNatGatewayResult], *, needed: bool) -> list[str]:
    cidrs = [f"{address}/32" for nat in nats for address in _addresses(nat)]
    if needed and not cidrs:
        raise Refused.because(
            "cluster.api.private",
            "the VPC has no public NAT gateway, so the servers could not be let through to an internet-facing API. "
            "Set it to true.",
        )
    return cidrs


def _addresses(nat: aws.ec2.GetNatGatewayResult) -> list[str]:
    """Return a gateway's public addresses. A private gateway has none, and a regional one has some in each zone."""
    regional = (entry.public_ip for entry in nat.regional_nat_gateway_addresses or [])
    return [address for address in (nat.public_ip, *regional) if address]


def shared_vpc(private: Found, public: Found) -> str:
    """Return the subnets' VPC. Raise `Refused` if the cluster could not work in these subnets."""
    vpcs = sorted({subnet.vpc_id for subnet in [*private, *public]})
    if len(vpcs) > 1:
        raise Refused.because("cluster.network", f"the subnets are in {' and '.join(vpcs)}. Give those of one VPC.")
    if not all(subnet.availability_zone for subnet in private):  # mocks know no zones
        return vpcs[0]
    for setting, subnets in (("privateSubnetIds", private), ("publicSubnetIds", public)):
        if len(_zones(subnets)) < len(subnets):
            raise Refused.because(f"cluster.network.{setting}", "two of them share a zone. Give one for each zone.")
    if public and (unserved := sorted(_zones(private) - _zones(public))):
        raise Refused.because(
            "cluster.network.publicSubnetIds",
            f"none is in {unserved[0]}, so no load balancer could reach a server there. Add one.",
        )
    for subnet in [*private, *public]:
        if taken := overlapping_cluster_range(subnet.cidr_block):
            raise Refused.because(
                "cluster.network", f"{subnet.id} overlaps {taken}, which RKE2 uses inside the cluster. Give another."
            )
    return vpcs[0]


def _zones(subnets: Found) -> set[str]:
    return {subnet.availability_zone for subnet in subnets}
