"""The versions of Kubernetes that Rancher's clusters run."""

import asyncio
from typing import NamedTuple

from ranchstack.components.kube.values import lookup
from ranchstack.components.rancher.api import RancherApi

from .calls import probe


class Running(NamedTuple):
    api_server: str | None
    """It changes with the first control plane node, so it does not show that an upgrade has finished."""
    nodes: dict[str, int]
    """How many nodes report each version of the kubelet."""


@probe("listing Rancher's clusters")
async def running(api: RancherApi) -> dict[str, Running]:
    """Return what each cluster last reported to Rancher, by its id."""
    clusters, nodes = await asyncio.gather(api.find("clusters"), api.find("nodes"))
    found = {cluster["id"]: Running(lookup(cluster, "version.gitVersion") or None, {}) for cluster in clusters}
    for node in nodes:
        if (own := found.get(node.get("clusterId"))) and (version := lookup(node, "info.kubernetes.kubeletVersion")):
            own.nodes[version] = own.nodes.get(version, 0) + 1
    return found
