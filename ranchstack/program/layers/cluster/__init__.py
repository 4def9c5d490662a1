"""The cluster layer: the management cluster, on which Rancher runs. This has the only list of its kinds."""

from typing import TYPE_CHECKING, Any

from ranchstack.program.registry import Registry

if TYPE_CHECKING:
    from ranchstack.program.config.settings import EnvironmentSettings

    from .kind import ClusterKind

# Each is the package of its name, whose module `kind` has its class, `KIND`.
KINDS: "Registry[type[ClusterKind[Any]]]" = Registry(
    __name__ + ".{}.kind:KIND",
    [
        "aks",
        "rke2",
        "existing",
    ],
)


def cluster_kind(settings: "EnvironmentSettings") -> "ClusterKind[Any] | None":
    """Return the management cluster's kind, or None if the environment has no such cluster."""
    return KINDS[settings.cluster.kind](settings.cluster, settings) if settings.cluster else None
