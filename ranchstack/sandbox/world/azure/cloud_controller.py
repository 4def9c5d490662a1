"""Finds the static address that a Service requests, as Azure's cloud controller does."""

from ipaddress import IPv4Address, IPv4Network

from ..documents import Document, dig
from ..kubernetes.cluster import NoAddress
from ..kubernetes.mirror import annotation
from . import ids
from .resources import Resources
from .roles import may_manage_networks, principal_of

_GROUP = "service.beta.kubernetes.io/azure-load-balancer-resource-group"
_ADDRESS_NAME = "service.beta.kubernetes.io/azure-pip-name"
_INTERNAL = "service.beta.kubernetes.io/azure-load-balancer-internal"
_INTERNAL_ADDRESS = "service.beta.kubernetes.io/azure-load-balancer-ipv4"


def static_address(service: Document, cluster: Document, resources: Resources) -> str | None:
    """Return `None` if the Service names no address. Raise `NoAddress` if it may not have the one that it names."""
    find = _internal if annotation(service, _INTERNAL) == "true" else _public
    return find(service, cluster, resources)


def _public(service: Document, cluster: Document, resources: Resources) -> str | None:
    own_group = cluster["properties"]["nodeResourceGroup"]
    group, name = annotation(service, _GROUP) or own_group, annotation(service, _ADDRESS_NAME)
    scope = f"{ids.subscription_of(cluster['id'])}/resourceGroups/{group}"
    # It lists the whole group, so permissions on the address alone are not enough.
    if group.lower() != own_group.lower():
        _require_permissions(cluster, "publicIPAddresses/read", f"{scope}/providers/Microsoft.Network", resources)
    if not name:
        return None
    address = resources.find(f"{scope}/providers/Microsoft.Network/publicIPAddresses/{name}")
    if address is None:
        raise NoAddress(f"the public IP {name} was not found in the resource group {group}")
    return str(address["properties"]["ipAddress"])


def _internal(service: Document, cluster: Document, resources: Resources) -> str | None:
    subnet = resources.of_type(ids.POOL, cluster["id"])[0]["properties"].get("vnetSubnetID")
    address = annotation(service, _INTERNAL_ADDRESS)
    if subnet:
        _require_permissions(cluster, "virtualNetworks/subnets/read", subnet, resources)
        known = resources.find(subnet)
        prefix = dig(known, "properties", "addressPrefix") or (dig(known, "properties", "addressPrefixes") or [""])[0]
        if address and prefix and IPv4Address(address) not in IPv4Network(prefix):
            raise NoAddress(f"PrivateIPAddressNotInSubnet: {address} does not belong to the range {prefix}.")
    return address or None


def _require_permissions(cluster: Document, action: str, scope: str, resources: Resources) -> None:
    principal = principal_of(cluster)
    if not may_manage_networks(principal, scope, resources):
        raise NoAddress(
            f"AuthorizationFailed: The client with object id '{principal}' does not have authorization to perform "
            f"action 'Microsoft.Network/{action}' over scope '{scope}' or the scope is invalid."
        )
