"""Defines the rules against API servers and SSH that are open to the internet."""

from collections.abc import Iterator
from typing import Any

from ..record import UNKNOWN, Record, listed
from ..rule import rule
from .azure import AKS

_FIREWALLS = ("aws:vpc/securityGroupIngressRule:SecurityGroupIngressRule", "aws:ec2/securityGroup:SecurityGroup")
# Nobody owns more than a /8, so a wider range is a way to write "everyone".
_WIDEST_OWNED_PREFIX = 8


def _is_everyone(cidr: Any) -> bool:
    length = str(cidr).partition("/")[2]
    return length.isdigit() and int(length) < _WIDEST_OWNED_PREFIX


def _opens(firewall: Record, port: int) -> bool:
    entries = listed(firewall.input("ingress")) if firewall.type.endswith(":SecurityGroup") else [firewall.inputs]
    for entry in (one for one in entries if one != UNKNOWN):
        sources = [
            cidr for key in ("cidrIpv4", "cidrIpv6", "cidrBlocks", "ipv6CidrBlocks") for cidr in listed(entry.get(key))
        ]
        protocol, ports = (
            entry.get("ipProtocol") or entry.get("protocol"),
            (entry.get("fromPort", 0), entry.get("toPort", 0)),
        )
        in_range = protocol in ("tcp", "6") and UNKNOWN not in ports and ports[0] <= port <= ports[1]
        if any(map(_is_everyone, sources)) and (protocol in ("-1", "all") or in_range):
            return True
    return False


@rule(AKS, *_FIREWALLS)
def no_open_api_server(resource: Record) -> Iterator[str]:
    """Kubernetes API servers are private, or open only to listed addresses."""
    if resource.type != AKS:
        if _opens(resource, 6443) or _opens(resource, 9345):
            yield "the API server is open to the internet. List the addresses that need it."
        return
    ranges = listed(resource.input("apiServerAccessProfile.authorizedIpRanges"))
    if not resource.input("privateClusterEnabled") and (not ranges or any(map(_is_everyone, ranges))):
        yield "the API server is open to the internet. Set cluster.authorizedIpRanges, or make it private."


@rule(*_FIREWALLS)
def no_open_ssh(firewall: Record) -> Iterator[str]:
    """SSH is never open to the internet."""
    if _opens(firewall, 22):
        yield "SSH is open to the internet. List the addresses that need it, or use SSM."
