"""An environment's downstream clusters, by kind."""

from ranchstack.components.downstream.settings import ImportedSettings, Rke1Settings, Rke2Settings
from ranchstack.program.config.settings import EnvironmentSettings

Provisioned = Rke1Settings | Rke2Settings


def provisioned_clusters(settings: EnvironmentSettings) -> dict[str, Provisioned]:
    """Return the clusters that Rancher installs Kubernetes on, which are all but the imported ones."""
    return {name: one for name, one in settings.downstream.items() if not isinstance(one, ImportedSettings)}


def rke2_clusters(settings: EnvironmentSettings) -> dict[str, Rke2Settings]:
    return {name: one for name, one in settings.downstream.items() if isinstance(one, Rke2Settings)}


def kubernetes_version(settings: EnvironmentSettings, cluster: Provisioned) -> str | None:
    return cluster.kubernetes_version or settings.versions.downstream
