"""Selects a backup's contents: Rancher's own objects, and the listed namespaces, ConfigMaps and Secrets."""

import copy
from collections.abc import Mapping

from ...documents import Document
from ...kubernetes.api import CONFIG_MAPS, NAMESPACES, SECRETS, Kind, KubernetesApi
from ..collection import Collection
from ..installations import Ranchers
from ..server import Rancher
from ..tokens import Tokens

Objects = Mapping[str, Document]
"""Objects are keyed by their paths in the archive."""

_KINDS = (NAMESPACES, CONFIG_MAPS, SECRETS)
_SERVERS_OWN = ("uid", "creationTimestamp", "resourceVersion")
_STORED = "standIn"
"""This field of an entry contains one of Rancher's objects as the stand-in stores it."""


async def gathered(api: KubernetesApi, rancher: Rancher | None) -> dict[str, Document]:
    objects = {}
    for kind in _KINDS:
        for path, found in (await _selected(api, kind)).items():
            metadata = {field: value for field, value in found["metadata"].items() if field not in _SERVERS_OWN}
            objects[path] = {**found, "metadata": metadata}
    for collection in rancher.collections if rancher else []:
        for stored in collection.objects.values():
            # Unless hashing is turned on, a Token contains its secret as plain text.
            secret = {"token": collection.secret_of(stored["id"])} if isinstance(collection, Tokens) else {}
            shown = collection.show(stored, None) | secret
            objects[_path(collection, stored["id"])] = copy.deepcopy({**shown, _STORED: stored})
    return objects


def origin(objects: Objects, ranchers: Ranchers, present: Rancher | None) -> Rancher | None:
    """Return the Rancher that wrote `objects`. Passwords and token secrets stay with it, and are not copied."""
    for rancher in filter(None, [present, *ranchers.lost]):
        if any(_path(rancher.users, admin["id"]) in objects for admin in rancher.users.where(username="admin")):
            return rancher
    return None


async def restore_to_kubernetes(api: KubernetesApi, objects: Objects, *, prune: bool) -> None:
    for kind in _KINDS:
        present, folder = await _selected(api, kind), f"{kind.plural}.#v1/"
        for path, saved in objects.items():
            if path.startswith(folder) and _STORED not in saved:
                await (api.replace if path in present else api.create)(kind, saved)
        for path in present.keys() - objects.keys() if prune else ():
            await api.delete(kind, present[path])


def restore_to_rancher(rancher: Rancher, objects: Objects, *, prune: bool) -> None:
    """Restore Rancher's objects. Pruning strips finalizers, so a cluster's record is deleted and its machines stay."""
    entries = [entry[_STORED] for entry in objects.values() if _STORED in entry]
    for collection in rancher.collections:
        saved = {stored["id"]: stored for stored in entries if stored["type"] == collection.schema}
        for object_id, stored in saved.items():
            present = collection.objects.setdefault(object_id, {})  # the other stand-ins refer to it
            present.clear()
            present |= stored
        for object_id in collection.objects.keys() - saved.keys() if prune else ():
            del collection.objects[object_id]
    rancher.restart_controllers()


async def _selected(api: KubernetesApi, kind: Kind) -> dict[str, Document]:
    selected = {}
    for found in (await api.list(kind))["items"]:
        namespace, name = found["metadata"].get("namespace"), found["metadata"]["name"]
        wanted = namespace == "cattle-system" if kind == CONFIG_MAPS else (namespace or name).startswith("cattle-")
        if wanted and name != "bootstrap-secret":
            selected["/".join(filter(None, [f"{kind.plural}.#v1", namespace, f"{name}.json"]))] = found
    return selected


def _path(collection: Collection, object_id: str) -> str:
    group, _, kind = collection.schema.lower().rpartition(".")
    if kind in ("secret", "cloudcredential"):
        folder = "secrets.#v1"
    else:
        folder = f"{kind}s.{group}#v1" if group else f"{kind}s.management.cattle.io#v3"
    return f"{folder}/{object_id.replace(':', '/')}.json"
