"""Lists the objects that Rancher keeps for an RKE2 cluster, such as its machines and snapshot records."""

from typing import Any
from urllib.parse import urlencode, urlsplit

from ..kube.values import lookup
from ..rancher.api import RancherApi
from .operations import NAMESPACE

SNAPSHOTS = "rke.cattle.io.etcdsnapshots"


async def of_cluster(api: RancherApi, kind: str, label: str, name: str) -> list[dict[str, Any]]:
    """Return the objects whose `label` is the cluster's name. With its SQL cache on, Rancher ignores the selector."""
    found: list[dict[str, Any]] = []
    query = urlencode({"labelSelector": f"{label}={name}"})
    while query and (page := await api.get_if_shown(f"/v1/{kind}?{query}")):
        found += page["data"]
        query = urlsplit(lookup(page, "pagination.next") or "").query
    return [
        one
        for one in found
        if one["metadata"]["namespace"] == NAMESPACE and lookup(one, "metadata.labels", {}).get(label) == name
    ]


async def snapshots(api: RancherApi, name: str) -> list[dict[str, Any]]:
    return await of_cluster(api, SNAPSHOTS, "rke.cattle.io/cluster-name", name)
