"""Defines the rules for the clusters that Rancher provisions."""

import re
from collections.abc import Iterator

from ..record import UNKNOWN, Record
from ..rule import rule
from . import flags

RKE2 = "rancher2:index/clusterV2:ClusterV2"
# This is also the type of an imported cluster, which has no rkeConfig and whose settings are not checked.
RKE1 = "rancher2:index/cluster:Cluster"


def _rke1_lacks(cluster: Record, switch: str) -> bool:
    return (
        cluster.type == RKE1 and bool(cluster.input("rkeConfig")) and not cluster.input(f"rkeConfig.services.{switch}")
    )


def _rke2_configs(cluster: Record) -> str:
    return "\n".join(flags.rke2_configs(cluster))


@rule(RKE2, RKE1)
def cluster_snapshots(cluster: Record) -> Iterator[str]:
    """Downstream clusters take etcd snapshots."""
    if cluster.input("rkeConfig.etcd.disableSnapshots") is True or _rke1_lacks(cluster, "etcd.backupConfig.enabled"):
        yield "etcd snapshots are off, so the cluster cannot be restored. Turn them on."


@rule(RKE2, RKE1)
def cluster_audit(cluster: Record) -> Iterator[str]:
    """Downstream clusters keep an audit log."""
    unaudited = cluster.type == RKE2 and not re.search(f"audit-policy-file|{UNKNOWN}", _rke2_configs(cluster))
    if unaudited or _rke1_lacks(cluster, "kubeApi.auditLog.enabled"):
        yield "the audit log is off, so nothing records who did what. Turn it on."
    yield from flags.violations(cluster, flags.AUDIT)


@rule(RKE2, RKE1)
def cluster_secrets_encryption(cluster: Record) -> Iterator[str]:
    """Downstream clusters encrypt their Secrets in etcd, and so in its snapshots."""
    turned_off = re.search(r"secrets-encryption\W+false", _rke2_configs(cluster))  # RKE2 has it on by default
    if turned_off or _rke1_lacks(cluster, "kubeApi.secretsEncryptionConfig.enabled"):
        yield "Secrets are stored in plain text. Turn secrets encryption on."
    yield from flags.violations(cluster, flags.ENCRYPTION)


@rule(RKE2, RKE1)
def cluster_access_control(cluster: Record) -> Iterator[str]:
    """Downstream clusters keep the authentication and authorization that their distribution sets up."""
    yield from flags.violations(cluster, flags.ACCESS_CONTROL)
