"""Simulates the node templates and node pools from which Rancher creates an RKE1 cluster's machines."""

from ..documents import Document, random_name
from .collection import Caller, Collection, require


class NodeTemplates(Collection):
    schema = "nodeTemplate"
    writes = ("POST", "PUT", "DELETE")

    def create(self, body: Document, caller: Caller) -> Document:
        require(body, "name", "amazonec2Config")
        return self.add(f"cattle-global-nt:nt-{random_name()}", {**body, "driver": "amazonec2", "state": "active"})


class NodePools(Collection):
    schema = "nodePool"
    writes = ("POST", "PUT", "DELETE")

    def __init__(self, clusters: Collection, templates: NodeTemplates) -> None:
        super().__init__()
        self._clusters, self._templates = clusters, templates

    def create(self, body: Document, caller: Caller) -> Document:
        require(body, "clusterId", "nodeTemplateId", "hostnamePrefix")
        self._clusters.get(body["clusterId"])
        self._templates.get(body["nodeTemplateId"])
        name = body.get("name") or f"np-{random_name()}"
        return self.add(f"{body['clusterId']}:{name}", {**body, "state": "active"})

    def cover_every_role(self, cluster_id: str) -> bool:
        pools = self.where(clusterId=cluster_id)
        return all(any(pool.get(role) for pool in pools) for role in ("etcd", "controlPlane", "worker"))
