"""Creates the nodes' subnet and the ingress's address."""

import pulumi_azure as azure
from pulumi import Input, Output, Resource

from ...outputs import after
from ..ingress import LoadBalancer
from .site import Site

_ANNOTATION = "service.beta.kubernetes.io/azure"
_HEALTH_PATH = f"{_ANNOTATION}-load-balancer-health-probe-request-path"


def subnet_id(site: Site, group: azure.core.ResourceGroup) -> Output[str]:
    settings = site.settings.network
    if settings.subnet_id:
        return Output.from_input(settings.subnet_id)
    network = azure.network.VirtualNetwork(
        f"{site.logical}.network",
        name=site.stem,
        address_spaces=[settings.address_space],
        **site.inside(group),
        opts=site.child,
    )
    return azure.network.Subnet(
        f"{site.logical}.subnet",
        name="nodes",
        resource_group_name=group.name,
        virtual_network_name=network.name,
        address_prefixes=[settings.subnet_cidr],
        opts=site.child,
    ).id


def private_zone_roles(site: Site, subnet: Output[str], principal: Input[str]) -> list[Resource]:
    """Grant access to the private zone and the network. AKS refuses to create a cluster that cannot link the two."""
    private = site.settings.private_api
    if private is None or private.dns_zone_id is None:
        return []
    network = subnet.apply(lambda path: path.rsplit("/", 2)[0])
    return [
        site.grant("zone-rights", "Private DNS Zone Contributor", private.dns_zone_id, principal),
        site.grant("network-rights", "Network Contributor", network, principal),
    ]


def load_balancer(site: Site, principal: Input[str]) -> LoadBalancer:
    internal = site.settings.internal_load_balancer
    if internal is None:
        return _public(site, principal)
    assert internal.address
    return LoadBalancer(
        address=Output.from_input(internal.address),
        annotations={
            f"{_ANNOTATION}-load-balancer-internal": "true",
            f"{_ANNOTATION}-load-balancer-ipv4": internal.address,
        },
        health_path_annotation=_HEALTH_PATH,
    )


def _public(site: Site, principal: Input[str]) -> LoadBalancer:
    # Azure's cloud controller lists the addresses of a whole group, so this one gets a group to itself.
    name = Output.concat(site.stem, "-ingress")
    group = site.group("ingress-group", name)
    address = azure.network.PublicIp(
        f"{site.logical}.ingress-address",
        name=name,
        allocation_method="Static",
        sku="Standard",
        **site.inside(group),
        opts=site.child,
    )
    roles = site.grant("address-rights", "Network Contributor", group.id, principal)
    return LoadBalancer(
        address=address.ip_address,
        annotations={
            f"{_ANNOTATION}-load-balancer-resource-group": after(group.name, roles),
            f"{_ANNOTATION}-pip-name": address.name,
        },
        health_path_annotation=_HEALTH_PATH,
    )
