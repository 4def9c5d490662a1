"""Validates the settings of an AKS cluster."""

import re
from collections.abc import Iterator

from ranchstack.components.cluster.aks.settings import AksSettings
from ranchstack.components.errors import Problem
from ranchstack.program.config import needs
from ranchstack.program.config.parsing import Parsed

_INGRESS_VERSIONS = {"traefik": ("traefik", "39.0.9"), "ingress-nginx": ("ingress_nginx", "4.15.1")}


def problems(parsed: Parsed, aks: AksSettings) -> Iterator[Problem]:
    settings = parsed.settings
    yield from needs.version(parsed, "kubernetes", "1.35")
    if parsed.is_valid("cluster.ingress.controller"):
        yield from needs.version(parsed, *_INGRESS_VERSIONS[aks.ingress.controller])
    yield from needs.account(parsed, "azure.subscriptionId", settings.azure.subscription_id)
    yield from needs.account(parsed, "azure.tenantId", settings.azure.tenant_id)
    if "+" in (settings.versions.kubernetes or ""):
        yield Problem("versions.kubernetes", "is an RKE2 version, and the cluster is AKS. Drop the part from the +.")
    subnet, subscription = aks.network.subnet_id, settings.azure.subscription_id
    if subnet and subscription and subnet.split("/")[2].lower() != subscription:
        yield Problem(
            "cluster.network.subnetId",
            f"is outside subscription {subscription}, and AKS needs its subnet in its own. Correct one of the two.",
        )
    private, location = aks.private_api, aks.location
    if private and private.dns_zone_id and not _is_zone_of(private.dns_zone_id.rpartition("/")[2], location):
        yield Problem(
            "cluster.privateApi.dnsZoneId",
            f"AKS rejects a zone of this name. Give one named privatelink.{location}.azmk8s.io, or that name behind "
            "a subzone of at most 32 letters, digits and hyphens.",
        )


def _is_zone_of(zone: str, location: str) -> bool:
    # The US government's cloud and China's have domains of their own.
    domain = r"(azmk8s\.io|[a-z0-9.]+\.(us|cn))"
    return bool(re.fullmatch(rf"([a-z0-9-]{{1,32}}\.)?private(link)?\.{location}\.{domain}", zone.lower()))
