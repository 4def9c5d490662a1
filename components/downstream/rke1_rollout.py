"""Checks that an RKE1 cluster's nodes have applied its configuration.

RKE updates the control plane, and then another of Rancher's controllers the workers. The cluster is still `active`
for a moment before each of the two begins.
"""

from typing import Any

from ..errors import NotReady
from ..kube.values import lookup
from ..rancher.api import RancherApi
from .rollout import differing

_CONFIG = "rancherKubernetesEngineConfig"
# These are the fields that we write. The applied configuration also lists nodes and images.
_WRITTEN = ("kubernetesVersion", "addons", "cloudProvider", "dns", "ingress", "services", "upgradeStrategy")


async def require_finished(api: RancherApi, cluster: dict[str, Any]) -> None:
    """Check a cluster of `/v3/clusters`. One of another kind passes."""
    if not (wanted := cluster.get(_CONFIG)):
        return
    if behind := differing(wanted, lookup(cluster, f"appliedSpec.{_CONFIG}") or {}, _WRITTEN):
        raise NotReady(f"Rancher has not yet applied its {', '.join(behind)}")
    version = wanted["kubernetesVersion"].partition("-")[0]
    for node in await api.find("nodes", clusterId=cluster["id"]):
        running = lookup(node, "info.kubernetes.kubeletVersion")
        # Rancher finishes an upgrade without the nodes that are down.
        if node.get("state") == "active" and running not in (None, version):
            raise NotReady(f"node {node.get('nodeName')} still runs {running}, not {version}")
