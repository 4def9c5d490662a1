"""Creates a network load balancer in front of the servers, with its allow-list."""

from collections.abc import Mapping, Sequence
from typing import Any

import pulumi_aws as aws
from pulumi import Output, Resource

from .network.subnets import Subnets
from .scope import Scope

_NAME_LIMIT = 32


class Balancer:
    host: Output[str]
    firewall: aws.ec2.SecurityGroup

    def __init__(
        self,
        scope: Scope,
        part: str,
        subnets: Subnets,
        allowed: Mapping[int, Sequence[str]],
        *,
        internal: bool,
        keeps_client_address: bool,
    ) -> None:
        """Create the load balancer. `allowed` gives each port's ranges, and the servers can reach every port."""
        self._scope, self._part = scope, part
        self.ports = list(allowed)
        own = subnets.private_cidrs if internal else subnets.nat_cidrs
        self.firewall = aws.ec2.SecurityGroup(
            scope.logical(f"{part}-firewall"),
            name=scope.physical(part),
            description=f"Who may reach the {part} load balancer",
            vpc_id=subnets.vpc_id,
            ingress=own.apply(lambda cidrs: _rules({port: [*allowed[port], *cidrs] for port in allowed})),
            egress=subnets.private_cidrs.apply(lambda cidrs: _rules(dict.fromkeys(allowed, cidrs))),
            opts=scope.child,
        )
        balancer = aws.lb.LoadBalancer(
            scope.logical(f"{part}-balancer"),
            name=scope.physical(part, limit=_NAME_LIMIT),
            load_balancer_type="network",
            internal=internal,
            subnets=subnets.private_ids if internal else subnets.public_ids,
            security_groups=[self.firewall.id],
            enable_cross_zone_load_balancing=True,
            opts=scope.deleted_first,
        )
        self.host = balancer.dns_name
        self._groups = {port: self._target_group(port, subnets, keeps_client_address) for port in allowed}
        self._listeners = [
            aws.lb.Listener(
                scope.logical(f"{part}-{port}-listener"),
                load_balancer_arn=balancer.arn,
                port=port,
                protocol="TCP",
                default_actions=[{"type": "forward", "target_group_arn": group.arn}],
                opts=scope.deleted_first,
            )
            for port, group in self._groups.items()
        ]

    def _target_group(self, port: int, subnets: Subnets, keeps_client_address: bool) -> aws.lb.TargetGroup:
        return aws.lb.TargetGroup(
            self._scope.logical(f"{self._part}-{port}"),
            name=self._scope.physical(str(port), limit=_NAME_LIMIT),
            vpc_id=subnets.vpc_id,
            port=port,
            protocol="TCP",
            # With the client's address preserved, a server's request that is routed back to that server is dropped.
            preserve_client_ip="true" if keeps_client_address else "false",
            deregistration_delay=30,
            health_check={"protocol": "TCP", "interval": 10, "healthy_threshold": 2, "unhealthy_threshold": 2},
            opts=self._scope.deleted_first,
        )

    def send_to(self, servers: Sequence[aws.ec2.Instance]) -> list[Resource]:
        """Register the servers as targets, and return the resources that a request needs in order to arrive."""
        targets = [
            aws.lb.TargetGroupAttachment(
                self._scope.logical(f"{self._part}-{port}-server-{number}"),
                target_group_arn=group.arn,
                target_id=server.id,
                port=port,
                opts=self._scope.child,
            )
            for port, group in self._groups.items()
            for number, server in enumerate(servers)
        ]
        return [*self._listeners, *targets]


def _rules(ranges: Mapping[int, Sequence[str]]) -> list[Any]:
    return [
        {"protocol": "tcp", "from_port": port, "to_port": port, "cidr_blocks": sorted(set(cidrs))}
        for port, cidrs in ranges.items()
        if cidrs
    ]
