"""Preserves the snapshots, restores and certificate rotations that people request in an RKE2 cluster's spec.

Rancher acts whenever such a request differs from the last one that it saw, and does nothing when one is removed. The
provider writes the whole spec, and for an ignored field it writes what its state last saw. An update that ignored
these fields could therefore bring back an earlier restore. So they are ignored only while no update is expected.
"""

from typing import Any

import pulumi
from pulumi import Input, Resource

from ..access import RancherAccess
from ..kube.status import condition
from ..outputs import resolved
from ..rancher.asking import ask

REQUESTS = ("etcdSnapshotCreate", "etcdSnapshotRestore", "rotateCertificates")
NAMESPACE = "fleet-default"


def cluster_path(name: str) -> str:
    return f"/v1/provisioning.cattle.io.clusters/{NAMESPACE}/{name}"


def control_plane_path(name: str) -> str:
    return f"/v1/rke.cattle.io.rkecontrolplanes/{NAMESPACE}/{name}"


def is_up_to_date(cluster: dict[str, Any]) -> bool:
    """Return whether every node has applied the spec, which is not so while a request is in progress."""
    return condition(cluster, "Updated").get("status") == "True"


async def current_requests(access: RancherAccess, name: str, version: Input[str], owner: Resource) -> dict[str, Any]:
    """Return the requests that an update must write back, as they are in Rancher now."""
    cluster = await _live(access, name, owner)
    config = (cluster["spec"].get("rkeConfig") or {}) if cluster else {}
    kept = {}
    # Rancher remembers the count. If it were dropped, the next rotation could reuse a number and do nothing.
    if rotation := config.get("rotateCertificates"):
        kept["rotateCertificates"] = {"generation": rotation.get("generation"), "services": rotation.get("services")}
    if cluster and (restore := config.get("etcdSnapshotRestore") or {}).get("name"):
        if not is_up_to_date(cluster):  # without its request, a restore would stop half way
            kept["etcdSnapshotRestore"] = {
                "name": restore["name"],
                "generation": restore.get("generation", 0),
                "restore_rke_config": restore.get("restoreRKEConfig"),
            }
        running, wanted = cluster["spec"].get("kubernetesVersion"), await resolved(version)
        if restore.get("restoreRKEConfig") in ("kubernetesVersion", "all") and wanted and running != wanted:
            pulumi.log.warn(f"{name} runs {running} since its restore. This update takes it to {wanted}.", owner)
    return kept


async def _live(access: RancherAccess, name: str, owner: Resource) -> dict[str, Any] | None:
    return await ask(access, f"Rancher shows cluster {name}", lambda api: api.get_if_shown(cluster_path(name)), owner)
