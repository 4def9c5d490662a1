"""Checks the address ranges of a new cluster against what AKS accepts.

The ranges cannot change later, so these are not validators: a cluster that runs with other ranges must stay usable.
"""

import math
from collections.abc import Iterator
from ipaddress import IPv4Network

from ...errors import Problem
from .settings import SURGE_PERCENT, AksNetwork, AksSettings

_RESERVED = [IPv4Network(cidr) for cidr in ("169.254.0.0/16", "192.0.2.0/24", "172.30.0.0/16", "172.31.0.0/16")]
_POD_ADDRESSES_PER_NODE = 256
_AZURE_ADDRESSES_PER_SUBNET = 5


def fixed_ranges(network: AksNetwork) -> dict[str, str]:
    """Return the ranges that ranchstack gives to Azure, by the name of their setting."""
    nodes = {} if network.subnet_id else {"addressSpace": network.address_space, "subnetCidr": network.subnet_cidr}
    return {**nodes, "podCidr": network.pod_cidr, "serviceCidr": network.service_cidr}


def range_problems(settings: AksSettings) -> Iterator[tuple[str, Problem]]:
    """Yield each problem with the name of its range."""
    nodes = _peak_nodes(settings)
    needed = {
        "podCidr": nodes * _POD_ADDRESSES_PER_NODE,
        "subnetCidr": nodes + _AZURE_ADDRESSES_PER_SUBNET + (1 if settings.internal_load_balancer else 0),
    }
    for name, cidr in fixed_ranges(settings.network).items():
        given = IPv4Network(cidr)
        if any(given.overlaps(reserved) for reserved in _RESERVED):
            message = f"{cidr} overlaps a range that AKS reserves. Avoid {', '.join(map(str, _RESERVED))}."
        elif given.num_addresses < needed.get(name, 0):
            each = ", as each takes a /24" if name == "podCidr" else ""
            message = (
                f"{cidr} is too small for the {nodes} nodes that the pools may have during an upgrade{each}. "
                f"Give a /{32 - (needed[name] - 1).bit_length()} or larger, or lower the pools' maxCount."
            )
        else:
            continue
        yield name, Problem(f"cluster.network.{name}", message)


def _peak_nodes(settings: AksSettings) -> int:
    pools = [settings.system_pool, *settings.user_pools.values()]
    return sum(pool.max_count + math.ceil(pool.max_count * SURGE_PERCENT / 100) for pool in pools)
