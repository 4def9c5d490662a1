"""Simulates projects, which group the namespaces of one cluster."""

from collections.abc import Callable

from ...documents import Document, dig, random_name
from ...kubernetes.api import NAMESPACES
from ...kubernetes.cluster import Cluster
from ...kubernetes.mirror import annotation, is_deleted
from .. import norman
from ..collection import Caller, Collection, require
from ..errors import RancherError
from . import quotas
from .quotas import CONTAINER_LIMIT, NAMESPACE_QUOTA, QUOTA

PROJECT_ID = "field.cattle.io/projectId"
_INITIAL = {name: f"authz.management.cattle.io/{name.lower()}-project" for name in ("Default", "System")}
_REPLACEABLE = ("description", QUOTA, NAMESPACE_QUOTA, CONTAINER_LIMIT)
_NESTED_TYPES = {
    QUOTA: "projectResourceQuota",
    NAMESPACE_QUOTA: "namespaceResourceQuota",
    CONTAINER_LIMIT: "containerResourceLimit",
}


class Projects(Collection):
    """Their names need not be unique."""

    schema = "project"
    writes = ("POST", "PUT", "DELETE")

    def __init__(self, clusters: Collection, running: Callable[[str], Cluster | None]) -> None:
        super().__init__()
        self._clusters, self._running = clusters, running
        self.watchers: list[Callable[[Document], None]] = []
        """These are called with each project that a user creates."""
        self.created_in: set[str] = set()
        """These are the ids of the clusters in which a user has ever created a project."""

    def add_initial(self, cluster_id: str) -> None:
        for name, label in _INITIAL.items():
            self._add_project({"clusterId": cluster_id, "name": name, "labels": {label: "true"}, "annotations": {}})

    def initial(self, cluster_id: str, name: str) -> str | None:
        """Return the id of a cluster's Default or System project."""
        return next((one["id"] for one in self.where(clusterId=cluster_id) if _INITIAL[name] in one["labels"]), None)

    def create(self, body: Document, caller: Caller) -> Document:
        require(body, "name", "clusterId")
        self._clusters.get(body["clusterId"])
        fields = _normalized(norman.stamped(body, caller))
        quotas.admit(fields, {}, 0)
        project = self._add_project(fields)
        self.created_in.add(project["clusterId"])
        for watcher in self.watchers:
            watcher(project)
        return self.show(project, caller)

    def show(self, stored: Document, caller: Caller | None) -> Document:
        """The API adds a `type` to each nested object, beside the resources."""
        nested = {field: _typed(field, stored[field]) for field in _NESTED_TYPES if field in stored}
        return {**stored, **nested} if caller else stored

    def update(self, stored: Document, body: Document) -> None:
        """A PUT merges the limits too, so only a replacement can remove one."""
        body = dict(body)
        for field in (QUOTA, NAMESPACE_QUOTA):
            if body.get(field):
                body[field] = {"limit": quotas.limit_of(stored, field) | (body[field].get("limit") or {})}
        if body.get(CONTAINER_LIMIT):
            body[CONTAINER_LIMIT] = stored.get(CONTAINER_LIMIT, {}) | body[CONTAINER_LIMIT]
        self._write(stored, norman.merged(stored, body))

    def replace(self, stored: Document, body: Document) -> None:
        self._write(stored, norman.merged(stored, dict.fromkeys(_REPLACEABLE) | body))

    async def delete(self, stored: Document) -> None:
        if stored["clusterId"] in self._clusters.objects:
            if _INITIAL["System"] in stored["labels"]:
                raise RancherError(405, "System Project cannot be deleted")
            await self._release_namespaces(stored)
        self.objects.pop(stored["id"], None)

    def _add_project(self, fields: Document) -> Document:
        project_id = f"{fields['clusterId']}:p-{random_name()}"
        controllers = ("mgmt-project-rbac-remove", f"project-namespace-auth_{fields['clusterId']}")
        annotations = fields["annotations"] | {f"lifecycle.cattle.io/create.{name}": "true" for name in controllers}
        own = {"annotations": annotations, "backingNamespace": project_id.replace(":", "-"), "state": "active"}
        return self.add(project_id, fields | own)

    def _write(self, stored: Document, changed: Document) -> None:
        project = _normalized(changed) | {field: stored[field] for field in ("clusterId", "backingNamespace")}
        cluster, used = self._running(stored["clusterId"]), dig(stored, QUOTA, "usedLimit") or {}
        quotas.admit(project, used, len(members(cluster.mirror.all(NAMESPACES), stored["id"])) if cluster else 0)
        if QUOTA in project:
            project[QUOTA]["usedLimit"] = used
        stored.clear()
        stored |= project

    async def _release_namespaces(self, project: Document) -> None:
        """Delete the namespaces that were created through Rancher's own API, and take the others out of the project."""
        while cluster := self._running(project["clusterId"]):
            found = members((await cluster.api.list(NAMESPACES))["items"], project["id"])
            if all(map(is_deleted, found)):
                return
            for namespace in found:
                if annotation(namespace, "field.cattle.io/creatorId"):
                    await cluster.api.delete(NAMESPACES, namespace)
                else:
                    await cluster.api.patch(NAMESPACES, namespace, {"metadata": {"annotations": {PROJECT_ID: None}}})


def members(namespaces: list[Document], project_id: str) -> list[Document]:
    return [namespace for namespace in namespaces if annotation(namespace, PROJECT_ID) == project_id]


def _typed(field: str, value: Document) -> Document:
    inner = {name: _typed(name, item) if isinstance(item, dict) else item for name, item in value.items()}
    return {**inner, "type": f"/v3/schemas/{_NESTED_TYPES.get(field, 'resourceQuotaLimit')}"}


def _normalized(project: Document) -> Document:
    fields = {field: value for field, value in project.items() if value is not None}
    for field in fields.keys() & {QUOTA, NAMESPACE_QUOTA}:
        fields[field] = {"limit": quotas.limit_of(fields, field)}
    if QUOTA in fields:
        fields[QUOTA]["usedLimit"] = {}
    if CONTAINER_LIMIT in fields:
        fields[CONTAINER_LIMIT] = quotas.known(fields[CONTAINER_LIMIT])
    return fields
