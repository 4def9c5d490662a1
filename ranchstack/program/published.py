"""What each layer publishes, and under which stack outputs. The keys are in users' state: never rename one."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from ranchstack.components.access import ClusterAccess, IngressPoint, NodeRole, RancherAccess, SnapshotTarget

T = TypeVar("T")

WAITING_FOR = "waitingFor"
DOWNSTREAM_KINDS = "downstreamKinds"
DOWNSTREAM_RANGES = "downstreamRanges"
RETIRING_CLUSTERS = "retiringClusters"
SECRET_MANIFEST_DIGESTS = "secretManifestDigests"

# A reference tells secrets apart only by top-level key, so each output is secret whole or not at all.
SECRET_OUTPUTS = frozenset(
    {
        "backupSecretKeys",
        "kubeconfig",
        "rancherToken",
        "adminPassword",
        "joinCommands",
        "kubeconfigs",
        "serviceAccountKubeconfigs",
        "deployTokens",
        "serverTokens",
        "runFingerprints",
        "deployPasswords",
        "rancherBackupEncryption",
        SECRET_MANIFEST_DIGESTS,
    }
)


@dataclass(frozen=True, eq=False)
class Publication(Generic[T]):
    layer: str
    type: type[T]
    keys: Mapping[str, str]
    """The stack output of each field. What is published for each cluster is a map from the cluster's name."""


SNAPSHOTS = Publication(
    "backups",
    SnapshotTarget,
    {
        "bucket": "backupBuckets",
        "region": "backupRegions",
        "endpoint": "backupEndpoints",
        "folder": "backupFolders",
        "access_key": "backupAccessKeys",
        "secret_key": "backupSecretKeys",
        "endpoint_ca": "backupEndpointCas",
    },
)
MANAGEMENT = Publication("cluster", ClusterAccess, {"kubeconfig": "kubeconfig", "identifier": "clusterIdentifier"})
INGRESS = Publication(
    "cluster",
    IngressPoint,
    {
        "class_name": "ingressClass",
        "address": "ingressAddress",
        "namespace": "ingressNamespace",
        "pod_name": "ingressPod",
    },
)
NODE_ROLE = Publication("cluster", NodeRole, {"name": "nodeRoleName"})
RANCHER = Publication(
    "rancher", RancherAccess, {"url": "rancherUrl", "token": "rancherToken", "ca_certificate": "rancherCaCertificate"}
)
DOWNSTREAM = Publication("downstream", ClusterAccess, {"kubeconfig": "kubeconfigs", "identifier": "clusterIds"})
PUBLICATIONS: tuple[Publication[Any], ...] = (SNAPSHOTS, MANAGEMENT, INGRESS, NODE_ROLE, RANCHER, DOWNSTREAM)
