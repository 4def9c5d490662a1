"""Simulates what Rancher's controllers do to the namespaces of one cluster's projects."""

import copy
from contextlib import suppress

from ...documents import Document
from ...kubernetes.api import NAMESPACES, Kind
from ...kubernetes.cluster import Cluster
from ...kubernetes.mirror import is_deleted
from ..setting_defaults import DEFAULTS
from . import namespace_limits as limits
from .owned import OwnedObjects, Wanted
from .projects import PROJECT_ID, Projects, members
from .quantities import Limit, total
from .quotas import QUOTA, RESOURCES

RESOURCE_QUOTAS, LIMIT_RANGES = Kind("v1", "ResourceQuota", "resourcequotas"), Kind("v1", "LimitRange", "limitranges")
_INITIAL_PROJECTS = {
    "default": "Default",
    **dict.fromkeys(DEFAULTS["system-namespaces"].split(","), "System"),
}
# An annotation that is not the JSON of a limit makes the controller fail on that namespace, until it is corrected.
_MALFORMED = (ValueError, TypeError, AttributeError, KeyError)


class NamespaceController:
    def __init__(self, cluster: Cluster, cluster_id: str, projects: Projects) -> None:
        self._cluster, self._cluster_id, self._projects = cluster, cluster_id, projects
        self._owned = OwnedObjects(cluster.api)
        self._enforced: dict[str, tuple[Limit, Limit]] = {}
        """Maps each namespace's uid to its quota and its container limit."""
        cluster.mirror.follow(cluster.api, NAMESPACES)

    def active(self) -> list[Document]:
        return [namespace for namespace in self._cluster.mirror.all(NAMESPACES) if not is_deleted(namespace)]

    async def reconcile(self) -> None:
        for namespace in self.active():
            with suppress(*_MALFORMED):
                await self._sync(namespace)
        for project in self._projects.where(clusterId=self._cluster_id):
            with suppress(*_MALFORMED):
                self._count_usage(project)
        await self._owned.apply([found for namespace in self.active() for found in self._limit_objects(namespace)])

    async def _sync(self, namespace: Document) -> None:
        metadata = copy.deepcopy(namespace["metadata"])
        before = namespace["metadata"].get("annotations") or {}
        annotations, labels = metadata.setdefault("annotations", {}), metadata.setdefault("labels", {})
        initial = _INITIAL_PROJECTS.get(metadata["name"])
        if initial and not before.get(PROJECT_ID) and (found := self._projects.initial(self._cluster_id, initial)):
            annotations[PROJECT_ID] = found
        project_id = annotations.get(PROJECT_ID, "")
        if project_id.count(":") == 1:  # the label outlives the annotation
            labels[PROJECT_ID] = project_id.partition(":")[2]
            limits.set_condition(annotations, "ResourceQuotaInit")
            limits.set_condition(annotations, "InitialRolesPopulated")

        project = self._projects.objects.get(project_id)
        beside = members(self._cluster.mirror.all(NAMESPACES), project_id) if project else []
        others = [one["metadata"]["annotations"] for one in beside if one["metadata"]["uid"] != metadata["uid"]]
        quota, container_limit = self._enforced.get(metadata["uid"], ({}, {}))
        quota = limits.next_quota(annotations, project, others, quota)
        container_limit = limits.next_container_limit(annotations, project, container_limit)

        if (annotations, labels) != (before, namespace["metadata"].get("labels") or {}):
            change = {"metadata": {"labels": labels, "annotations": dict.fromkeys(before) | annotations}}
            if not (written := await self._cluster.api.patch(NAMESPACES, namespace, change, manager="rancher")):
                return
            self._cluster.mirror.put(NAMESPACES, written)  # the next namespace must count this one's quota
        self._enforced[metadata["uid"]] = quota, container_limit

    def _count_usage(self, project: Document) -> None:
        if QUOTA in project:
            annotations = [namespace["metadata"]["annotations"] for namespace in members(self.active(), project["id"])]
            project[QUOTA]["usedLimit"] = total(map(limits.requested_quota, filter(limits.is_validated, annotations)))

    def _limit_objects(self, namespace: Document) -> Wanted:
        uid = namespace["metadata"]["uid"]
        quota, container_limit = self._enforced.get(uid, ({}, {}))
        labels = {"resourcequota.management.cattle.io/default-resource-quota": "true"}
        metadata = {"namespace": namespace["metadata"]["name"], "name": f"default-{uid[:5]}", "labels": labels}
        wanted: Wanted = []
        if quota:
            hard = {RESOURCES[name]: quantity for name, quantity in quota.items()}
            wanted.append((RESOURCE_QUOTAS, {"metadata": metadata, "spec": {"hard": hard}}))
        if container_limit:
            item: Document = {"type": "Container", "default": {}, "defaultRequest": {}}
            for name, quantity in container_limit.items():
                side, _, resource = RESOURCES[name].partition(".")
                item["default" if side == "limits" else "defaultRequest"][resource] = quantity
            wanted.append((LIMIT_RANGES, {"metadata": metadata, "spec": {"limits": [item]}}))
        return wanted
