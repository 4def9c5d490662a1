"""Rollbacks of Rancher that a restore in place cannot do."""

from .table import minor_of

CLEANUP = "https://github.com/rancher/rancher-cleanup"

# It moved Cluster API's objects from v1beta1 to v1beta2.
_NEW_CLUSTER_API = (2, 14)


def needs_cleanup(running: str, wanted: str) -> bool:
    """Return whether Rancher must be removed from its cluster before it can go back to `wanted`."""
    return minor_of(wanted) < _NEW_CLUSTER_API <= minor_of(running)
