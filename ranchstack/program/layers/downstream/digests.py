"""Digests that tell whether a cluster's settings have changed since its last run."""

from ranchstack.components.downstream.ec2 import driver_fields
from ranchstack.components.downstream.settings import ImportedSettings, ManagedSettings, Rke2Settings
from ranchstack.components.downstream.support import sets_s3_retention
from ranchstack.program.config.environment import Environment
from ranchstack.program.digests import digest
from ranchstack.program.layers.backups.inputs import BackupInputs

from .inputs import DownstreamInputs


def cluster_digest(environment: Environment, name: str) -> str:
    """Return a digest of all that shapes an RKE2 cluster's record in Rancher, apart from its secret manifest."""
    settings, own = environment.settings, environment.settings.downstream[name]
    backups, backup_ca = settings.backups, environment.inputs_of(BackupInputs).ca
    return digest(
        own.model_dump(mode="json", exclude={"bindings", "wave", "ready_timeout_seconds"}, exclude_defaults=True),
        # With its defaults, since a new default changes the record too.
        not isinstance(own, ImportedSettings) and own.upgrades.model_dump(mode="json"),
        getattr(own, "kubernetes_version", None) or settings.versions.downstream,
        sets_s3_retention(str(settings.versions.rancher)),
        backups and [backups.model_dump(mode="json", exclude_defaults=True), backup_ca],
    )


def manifest_digest(environment: Environment, name: str) -> str:
    """Return a digest of a cluster's secret manifest, or an empty text. It must be kept secret too."""
    manifest = environment.inputs_of(DownstreamInputs).secret_manifests.get(name)
    return digest(manifest) if manifest else ""


def etcd_machines(cluster: ManagedSettings) -> dict[str, str]:
    """Return a digest of each etcd pool of an RKE2 cluster, by the pool's name in Rancher."""
    if not isinstance(cluster, Rke2Settings) or cluster.nodes.kind != "ec2":
        return {}
    return {pool.name: digest(pool.count, driver_fields(cluster.nodes, pool)) for pool in cluster.nodes.etcd_placements}
