from collections.abc import Iterator

from ranchstack.components.errors import Problem

from ..parsing import Parsed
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
