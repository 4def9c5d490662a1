"""Where a backup source keeps its key. `rotate backup-keys` looks there before it deletes the old one."""

from dataclasses import dataclass


@dataclass(frozen=True)
class InSecret:
    """A Kubernetes Secret that is read at every use."""

    resource: str
    """The logical name of the resource that changes with the key."""
    entry: str
    """The Secret's entry for the access key."""


@dataclass(frozen=True)
class InRke1Cluster:
    """Rancher's record of an RKE1 cluster."""

    resource: str


@dataclass(frozen=True)
class OnRke2Nodes:
    """A cloud credential, which Rancher copies to the etcd nodes of an RKE2 cluster."""

    resource: str


KeyHolder = InSecret | InRke1Cluster | OnRke2Nodes
