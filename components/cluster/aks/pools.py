"""Creates the node pools. None is given a node count, because the autoscaler sets it."""

import hashlib
from typing import Any

import pulumi_azure as azure
from pulumi import Input

from .settings import SURGE_PERCENT, SYSTEM_POOL, SYSTEM_POOL_IN_ROTATION, AksPool
from .site import Site


def system_pool(
    site: Site, subnet: Input[str], version: Input[str]
) -> azure.containerservice.KubernetesClusterDefaultNodePoolArgs:
    # The pool's name is not a setting, because changing it replaces the cluster.
    return azure.containerservice.KubernetesClusterDefaultNodePoolArgs(
        name=SYSTEM_POOL,
        temporary_name_for_rotation=SYSTEM_POOL_IN_ROTATION,
        **_shared(site, site.settings.system_pool, subnet, version),
    )


def add_user_pools(site: Site, cluster_id: Input[str], subnet: Input[str], version: Input[str]) -> None:
    """Create the user pools. They depend on the cluster, so a new version reaches the control plane first."""
    for name, pool in site.settings.user_pools.items():
        azure.containerservice.KubernetesClusterNodePool(
            f"{site.logical}.pool.{name}",
            name=name,
            temporary_name_for_rotation=name[:6] + hashlib.sha256(name.encode()).hexdigest()[:6],
            kubernetes_cluster_id=cluster_id,
            mode="User",
            node_taints=pool.taints or None,
            **_shared(site, pool, subnet, version),
            opts=site.child,
        )


def _shared(site: Site, pool: AksPool, subnet: Input[str], version: Input[str]) -> dict[str, Any]:
    return {
        "vm_size": pool.vm_size,
        "os_disk_size_gb": pool.os_disk_size_gb,
        "zones": (site.settings.zones if pool.zones is None else pool.zones) or None,
        "vnet_subnet_id": subnet,
        "orchestrator_version": version,
        "auto_scaling_enabled": True,
        "min_count": pool.min_count,
        "max_count": pool.max_count,
        # If this were omitted when empty, the pool would keep its old labels.
        "node_labels": pool.labels,
        "tags": site.settings.tags or None,
        "upgrade_settings": {"max_surge": f"{SURGE_PERCENT}%"},
    }
