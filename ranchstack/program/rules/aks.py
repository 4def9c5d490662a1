import re
from collections.abc import Iterator
from datetime import date

from ranchstack.components.errors import Problem

from ..parsing import Parsed
from ..settings import EnvironmentSettings
from ..versions.table import AKS_SUPPORT, dotted, minor_of
from . import needs

_INGRESS_VERSIONS = {"traefik": ("traefik", "39.0.9"), "ingress-nginx": ("ingress_nginx", "4.15.1")}


def problems(parsed: Parsed) -> Iterator[Problem]:
    settings = parsed.settings
    if settings.cluster is None or settings.cluster.kind != "aks":
        return
    yield from needs.version(parsed, "kubernetes", "1.35")
    if parsed.is_sound("cluster.ingress.controller"):
        yield from needs.version(parsed, *_INGRESS_VERSIONS[settings.cluster.ingress.controller])
    yield from needs.account(parsed, "azure.subscriptionId", settings.azure.subscription_id)
    yield from needs.account(parsed, "azure.tenantId", settings.azure.tenant_id)
    if "+" in (settings.versions.kubernetes or ""):
        yield Problem("versions.kubernetes", "is an RKE2 version, and the cluster is AKS. Drop the part from the +.")
    subnet, subscription = settings.cluster.network.subnet_id, settings.azure.subscription_id
    if subnet and subscription and subnet.split("/")[2].lower() != subscription:
        yield Problem(
            "cluster.network.subnetId",
            f"is outside subscription {subscription}, and AKS needs its subnet in its own. Correct one of the two.",
        )
    private, location = settings.cluster.private_api, settings.cluster.location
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


def warnings(settings: EnvironmentSettings) -> Iterator[Problem]:
    """A version past its support is not refused, because clusters go on running it."""
    cluster, version = settings.cluster, settings.versions.kubernetes
    if cluster is None or cluster.kind != "aks" or version is None:
        return
    minor, now = minor_of(version), today()
    ends = AKS_SUPPORT.get(max(minor, min(AKS_SUPPORT)))
    if ends is None:
        return
    standard, long_term = ends
    end = long_term if cluster.has_long_term_support else standard
    if now <= end:
        return
    ended = f"ended on {end}" if minor in AKS_SUPPORT else "has ended"
    other_way = f", or set cluster.tier: Premium with long-term support, which lasts until {long_term}"
    yield Problem(
        "versions.kubernetes",
        f"AKS's support for {dotted(minor)} {ended}: it creates no new cluster with it, and a running one gets no "
        f"Kubernetes patches. Move to a newer minor{other_way if now <= long_term else ''}.",
    )


def today() -> date:
    return date.today()
