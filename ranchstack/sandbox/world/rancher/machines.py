"""Simulates node drivers and machine configurations."""

from ..documents import Document, random_name
from .collection import Caller, Collection, require


class NodeDrivers(Collection):
    schema = "nodeDriver"

    def __init__(self) -> None:
        super().__init__()
        self.add("amazonec2", {"name": "amazonec2", "builtin": True, "active": True, "state": "active"})


class Ec2Configs(Collection):
    schema = "rke-machine-config.cattle.io.amazonec2config"
    root = "/v1"
    writes = ("POST", "PUT", "DELETE")

    def create(self, body: Document, caller: Caller) -> Document:
        require(body, "metadata")
        require(body["metadata"], "namespace")
        name = body["metadata"].get("name") or body["metadata"].get("generateName", "") + random_name()
        metadata = {**body["metadata"], "name": name, "resourceVersion": "1"}
        return self.add(f"{metadata['namespace']}/{name}", {**body, "metadata": metadata})

    def update(self, stored: Document, body: Document) -> None:
        """A PUT replaces the whole object, as in Kubernetes."""
        kept = {field: stored[field] for field in ("id", "type", "created", "metadata")}
        kept["metadata"]["resourceVersion"] = str(int(kept["metadata"]["resourceVersion"]) + 1)
        stored.clear()
        stored |= body | kept
