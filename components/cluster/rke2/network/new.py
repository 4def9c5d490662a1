"""Creates a VPC with a public and a private subnet in each zone."""

from ipaddress import IPv4Network

import pulumi_aws as aws
from pulumi import Input, InvokeOptions, Output, ResourceOptions

from ....errors import Refused
from ....outputs import after
from ..scope import Scope
from ..settings import ANYWHERE, ZONE_COUNT, NewVpc
from .subnets import Subnets

# This zone of us-east-1 has none of the newer instance types.
_OLD_ZONE = "use1-az3"


def new_vpc(scope: Scope, settings: NewVpc) -> Subnets:
    vpc = aws.ec2.Vpc(
        scope.logical("vpc"), cidr_block=settings.cidr, enable_dns_hostnames=True, tags=scope.tags(), opts=scope.child
    )
    gateway = aws.ec2.InternetGateway(
        scope.logical("internet-gateway"), vpc_id=vpc.id, tags=scope.tags(), opts=scope.child
    )
    zones: list[Input[str]] = [*(settings.zones or _first_zones(scope))]
    eighths = [str(part) for part in IPv4Network(settings.cidr).subnets(prefixlen_diff=3)]
    private_cidrs, public_cidrs = eighths[: len(zones)], eighths[4:]

    def subnet(part: str, zone: Input[str], cidr: str, target: aws.ec2.RouteTableRouteArgsDict) -> Output[str]:
        created = aws.ec2.Subnet(
            scope.logical(part),
            vpc_id=vpc.id,
            availability_zone=zone,
            cidr_block=cidr,
            tags=scope.tags(part),
            # The region's first zones may change when AWS adds one.
            opts=scope.child.merge(ResourceOptions(ignore_changes=["availabilityZone"])),
        )
        routes = aws.ec2.RouteTable(
            scope.logical(f"{part}-routes"), vpc_id=vpc.id, tags=scope.tags(part), opts=scope.child
        )
        # The route is a separate resource, so that routes which the team adds, to a peer or a VPN, are left alone.
        route = aws.ec2.Route(
            scope.logical(f"{part}-way-out"),
            route_table_id=routes.id,
            destination_cidr_block=ANYWHERE,
            gateway_id=target.get("gateway_id"),
            nat_gateway_id=target.get("nat_gateway_id"),
            opts=scope.child,
        )
        routed = aws.ec2.RouteTableAssociation(
            scope.logical(f"{part}-routing"), subnet_id=created.id, route_table_id=routes.id, opts=scope.child
        )
        return after(created.id, route, routed)

    public = [
        subnet(f"public-{number}", zone, public_cidrs[number], {"gateway_id": gateway.id})
        for number, zone in enumerate(zones)
    ]
    nats = [_nat(scope, number, public[number]) for number in range(1 if settings.single_nat_gateway else len(zones))]
    private = [
        subnet(f"private-{number}", zone, private_cidrs[number], {"nat_gateway_id": nats[number % len(nats)][0].id})
        for number, zone in enumerate(zones)
    ]
    return Subnets(
        vpc_id=vpc.id,
        private_ids=private,
        public_ids=public,
        private_cidrs=Output.from_input(private_cidrs),
        nat_cidrs=Output.all(*(Output.concat(address.public_ip, "/32") for _, address in nats)),
    )


def _first_zones(scope: Scope) -> list[Output[str]]:
    found = aws.get_availability_zones_output(
        exclude_zone_ids=[_OLD_ZONE],
        filters=[{"name": "zone-type", "values": ["availability-zone"]}],
        opts=InvokeOptions(parent=scope.parent),
    )

    def enough(answer: aws.GetAvailabilityZonesResult) -> list[str]:
        if len(answer.names) < ZONE_COUNT:
            raise Refused.because(
                "cluster.network.zones", f"the region has only {', '.join(answer.names)}. Name its zones here."
            )
        return sorted(answer.names)

    names = found.apply(enough)
    return [names[number] for number in range(ZONE_COUNT)]


def _nat(scope: Scope, number: int, subnet: Output[str]) -> tuple[aws.ec2.NatGateway, aws.ec2.Eip]:
    part = f"nat-{number}"
    address = aws.ec2.Eip(scope.logical(f"{part}-address"), domain="vpc", tags=scope.tags(part), opts=scope.child)
    gateway = aws.ec2.NatGateway(
        scope.logical(part), allocation_id=address.id, subnet_id=subnet, tags=scope.tags(part), opts=scope.child
    )
    return gateway, address
