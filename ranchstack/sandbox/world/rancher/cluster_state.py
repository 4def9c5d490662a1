"""Simulates the Secret in which Rancher keeps a provisioned cluster's server and agent tokens."""

import base64
import hashlib
from collections.abc import Callable

from ..documents import Document, random_name, to_base64
from .collection import Caller, Collection, require
from .errors import RancherError


class ClusterStates(Collection):
    """Rancher creates one once a node of each role has registered, never changes it, and deletes it with the cluster.

    Neither a cluster's owner nor its creator has permission to read it. Whoever rotates the token edits it by hand.
    """

    schema = "secret"
    root = "/v1"
    writes = ("PUT",)

    def __init__(self, provisioned: Collection, clusters: Collection, is_admin: Callable[[str], bool]) -> None:
        super().__init__()
        self._provisioned, self._clusters, self._is_admin = provisioned, clusters, is_admin

    def catch_up(self) -> None:
        for secret_id, secret in list(self.objects.items()):
            if secret["clusterId"] not in self._clusters.objects:
                del self.objects[secret_id]
        served = {secret["clusterId"] for secret in self.objects.values()}
        for cluster in self._provisioned.objects.values():
            cluster_id, namespace = cluster["status"]["clusterName"], cluster["metadata"]["namespace"]
            if cluster_id not in served and self._clusters.get(cluster_id)["nodeCount"]:
                metadata = {"namespace": namespace, "name": _shortened(f"{cluster['metadata']['name']}-rke-state")}
                data = {key: to_base64(random_name(54)) for key in ("serverToken", "agentToken")}
                fields = {"_type": "rke.cattle.io/cluster-state", "metadata": metadata, "data": data}
                self.add(f"{namespace}/{metadata['name']}", {**fields, "clusterId": cluster_id})

    def tokens(self, cluster_id: str) -> dict[str, str]:
        """Return the tokens that the cluster's nodes are configured with. There are none until it has nodes."""
        self.catch_up()
        secrets = self.where(clusterId=cluster_id)
        return {key: base64.b64decode(text).decode() for secret in secrets for key, text in secret["data"].items()}

    def admit_caller(self, caller: Caller) -> None:
        """Kubernetes authorizes the caller before it looks for the object."""
        if not self._is_admin(caller.user_id):
            raise RancherError(403, f'secrets is forbidden: User "{caller.user_id}" cannot get resource "secrets"')
        self.catch_up()

    def update(self, stored: Document, body: Document) -> None:
        require(body, "data")
        stored["data"] = body["data"]


def _shortened(name: str) -> str:
    if len(name) <= 63:
        return name
    kept = 56 if name[56] == "-" else 57
    return f"{name[:kept]}-{hashlib.sha256(name.encode()).hexdigest()}"[:63]
