"""Describes the subnets that the cluster runs in."""

from collections.abc import Sequence
from dataclasses import dataclass

from pulumi import Output


@dataclass(frozen=True, kw_only=True)
class Subnets:
    vpc_id: Output[str]
    private_ids: Sequence[Output[str]]
    public_ids: Sequence[Output[str]]
    private_cidrs: Output[list[str]]
    nat_cidrs: Output[list[str]]
    """The source ranges of the servers' requests, as an internet-facing load balancer sees them."""
