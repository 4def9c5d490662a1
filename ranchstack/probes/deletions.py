"""What blocks the deletion of an RKE2 cluster in Rancher."""

from ranchstack.components.downstream import records
from ranchstack.components.downstream.operations import cluster_path
from ranchstack.components.kube.status import condition
from ranchstack.components.rancher.api import RancherApi

from .calls import probe

# Rancher 2.15 keeps this until the cluster owns nothing. The records of its S3 snapshots go only after the cluster,
# so each waits for the other (rancher/rancher#57374).
_OWNS_NOTHING = "auth.cattle.io/capi-resources-cleanup"


@probe("asking what a cluster's deletion waits for")
async def unblock(api: RancherApi, name: str) -> str | None:
    """End that deadlock if the cluster is in it, and return what its deletion waits for.

    The records would go with the cluster anyway, and the files stay in the bucket.
    """
    cluster = await api.get_if_shown(cluster_path(name))
    if not cluster or not cluster["metadata"].get("deletionTimestamp"):
        return None
    finalizers = cluster["metadata"].get("finalizers") or []
    if finalizers == [_OWNS_NOTHING] and (snapshots := await records.snapshots(api, name)):
        for snapshot in snapshots:
            await api.delete(f"/v1/{records.SNAPSHOTS}/{snapshot['id']}")
        return "the records of its snapshots, which are now deleted. The snapshots stay in the bucket"
    return condition(cluster, "Removed").get("message") or f"the finalizers {', '.join(finalizers)}"
