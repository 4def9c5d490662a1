"""Shows the objects that a restore names in the Kubernetes API of Rancher's cluster, where kubectl finds them.

A real Rancher stores them there. The stand-in copies them, and reads back any edits. That starts only once
there is something to restore, so that other rehearsals do not pay for it.
"""

import asyncio
import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import aiohttp

from ..documents import Document
from ..kubernetes.api import NAMESPACES, SECRETS, Kind
from ..kubernetes.cluster import Cluster
from ..kubernetes.containers import running
from ..kubernetes.definitions import define
from ..kubernetes.mirror import annotation
from .backup.operator import CONTAINER
from .clusters import LOCAL
from .collection import Collection
from .errors import RancherError
from .installations import Ranchers
from .server import Rancher

_NAMESPACE, _DIGEST = "fleet-default", "sandbox.ranchstack.invalid/digest"
_PAUSE_SECONDS = 0.25


@dataclass(frozen=True)
class _Copy:
    schema: str
    kind: Kind
    content: Callable[[Document], Document]
    editable: str | None = None
    namespaced: bool = True


# In the order in which a restore edits them.
_COPIES = (
    _Copy("secret", SECRETS, lambda stored: {"data": stored["data"]}, "data"),
    _Copy(
        "provisioning.cattle.io.cluster",
        Kind("provisioning.cattle.io/v1", "Cluster", "clusters"),
        lambda stored: {"spec": stored["spec"]},
        "spec",
    ),
    _Copy(
        "rke.cattle.io.rkecontrolplane",
        Kind("rke.cattle.io/v1", "RKEControlPlane", "rkecontrolplanes"),
        lambda stored: {"status": stored["status"]},
    ),
    _Copy(
        "cluster",
        Kind("management.cattle.io/v3", "Cluster", "clusters"),
        lambda stored: {"spec": {"displayName": stored["name"]}},
        namespaced=False,
    ),
)


class CustomResources:
    def __init__(self, ranchers: Ranchers) -> None:
        self._ranchers = ranchers
        self._tasks: dict[Cluster, asyncio.Task[None]] = {}
        self._edits_taken: set[tuple[str, str]] = set()

    async def reconcile(self, cluster: Cluster) -> None:
        if cluster not in self._tasks and self._ranchers.of(cluster):
            self._tasks[cluster] = asyncio.create_task(self._copy(cluster))

    async def _copy(self, cluster: Cluster) -> None:
        """Copy the objects until the cluster is lost."""
        begun = False
        while rancher := self._ranchers.of(cluster):
            with suppress(aiohttp.ClientError):
                if not begun and _has_something_to_restore(cluster, rancher):
                    await _define(cluster)
                    begun = True
                for copied in _COPIES if begun else ():
                    await self._follow(cluster, copied, _collection(rancher, copied.schema))
            await asyncio.sleep(_PAUSE_SECONDS)

    async def _follow(self, cluster: Cluster, copied: _Copy, collection: Collection) -> None:
        shown = {one["metadata"]["name"]: one for one in cluster.mirror.all(copied.kind) if annotation(one, _DIGEST)}
        for stored in list(collection.objects.values()):
            if (name := stored["id"].rpartition("/")[2]) == LOCAL:  # it comes with Rancher's system charts
                continue
            live = shown.pop(name, None)
            edited = live is not None and self._take_edit(copied, collection, stored, live)
            content = copied.content(stored)
            metadata = {"name": name, "annotations": {_DIGEST: _digest(content)}}
            metadata |= {"namespace": _NAMESPACE} if copied.namespaced else {}
            if live is None:
                await cluster.api.create(copied.kind, {"metadata": metadata, **content})
            elif edited or annotation(live, _DIGEST) != _digest(content):
                metadata["resourceVersion"] = live["metadata"].get("resourceVersion", "")
                await cluster.api.replace(copied.kind, {"metadata": metadata, **content})
        for gone in shown.values():
            await cluster.api.delete(copied.kind, gone)

    def _take_edit(self, copied: _Copy, collection: Collection, stored: Document, live: Document) -> bool:
        """Apply an edit of the copy, and return whether there was one since it was written."""
        if not copied.editable or _digest(edit := {copied.editable: live[copied.editable]}) == annotation(
            live, _DIGEST
        ):
            return False
        if (version := (live["metadata"]["uid"], live["metadata"]["resourceVersion"])) not in self._edits_taken:
            self._edits_taken.add(version)
            with suppress(RancherError):  # its webhook would have refused the edit, which is now overwritten
                collection.update(stored, {"metadata": stored["metadata"], **edit})
        return True


def _has_something_to_restore(cluster: Cluster, rancher: Rancher) -> bool:
    snapshots = _collection(rancher, "rke.cattle.io.etcdsnapshot")
    return bool(snapshots.objects or running(CONTAINER, cluster.started_pods, cluster.mirror))


def _collection(rancher: Rancher, schema: str) -> Collection:
    return next(collection for collection in rancher.collections if collection.schema == schema)


async def _define(cluster: Cluster) -> None:
    await cluster.api.create(NAMESPACES, {"metadata": {"name": _NAMESPACE}})
    for copied in _COPIES:
        if copied.kind != SECRETS:
            await define(cluster.api, copied.kind, "Namespaced" if copied.namespaced else "Cluster")
            cluster.mirror.follow(cluster.api, copied.kind)


def _digest(content: Document) -> str:
    return hashlib.sha256(json.dumps(_without_nulls(content), sort_keys=True).encode()).hexdigest()[:16]


def _without_nulls(value: Any) -> Any:
    """Remove null values, since a merge patch may drop them."""
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return [_without_nulls(item) for item in value] if isinstance(value, list) else value
