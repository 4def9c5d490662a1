"""Defines the rules for AKS."""

from collections.abc import Iterator

from ..record import Record
from ..rule import rule

AKS = "azure:containerservice/kubernetesCluster:KubernetesCluster"


@rule(AKS)
def aks_rbac(cluster: Record) -> Iterator[str]:
    """AKS clusters have Kubernetes RBAC on."""
    if cluster.input("roleBasedAccessControlEnabled") is False:
        yield "RBAC is off, so every account in the cluster is an admin. Turn it on."
