"""Keeps a copy of a cluster's objects up to date with watches, so that an idle world sends no requests."""

import asyncio
import base64
from collections import defaultdict
from contextlib import suppress

import aiohttp

from ..documents import Document, dig
from .api import CONFIG_MAPS, PODS, Kind, KubernetesApi

_RETRY_SECONDS = 0.5


class Mirror:
    def __init__(self) -> None:
        self.changed = asyncio.Event()
        self._objects: dict[Kind, dict[tuple[str, str], Document]] = defaultdict(dict)
        self._watches: dict[Kind, asyncio.Task[None]] = {}

    def all(self, kind: Kind) -> list[Document]:
        return list(self._objects[kind].values())

    def get(self, kind: Kind, namespace: str, name: str) -> Document | None:
        return self._objects[kind].get((namespace, name))

    def data(self, kind: Kind, namespace: str, name: str) -> dict[str, str] | None:
        """Return the data of a Secret or a ConfigMap, as text."""
        found = self.get(kind, namespace, name)
        if found is None:
            return None
        plain, encoded = ("data", "binaryData") if kind == CONFIG_MAPS else ("stringData", "data")
        decoded = {key: base64.b64decode(text or "") for key, text in (found.get(encoded) or {}).items()}
        return {**(found.get(plain) or {}), **{key: raw.decode(errors="replace") for key, raw in decoded.items()}}

    def ready_pods(self) -> list[Document]:
        return [pod for pod in self.all(PODS) if is_ready(pod) and not is_deleted(pod)]

    def pods_behind(self, service: Document) -> list[Document]:
        selector = service["spec"].get("selector") or {}
        return [
            pod
            for pod in self.ready_pods()
            if pod["metadata"]["namespace"] == service["metadata"]["namespace"]
            and selector
            and selector.items() <= (pod["metadata"].get("labels") or {}).items()
        ]

    def put(self, kind: Kind, subject: Document) -> None:
        self._objects[kind][_key(subject)] = subject
        self.changed.set()

    def remove(self, kind: Kind, subject: Document) -> None:
        self._objects[kind].pop(_key(subject), None)
        self.changed.set()

    def follow(self, api: KubernetesApi, kind: Kind) -> None:
        if kind not in self._watches:
            self._watches[kind] = asyncio.create_task(self._watch(api, kind))

    def unfollow(self, *kinds: Kind) -> None:
        for kind in kinds:
            if watch := self._watches.pop(kind, None):
                watch.cancel()
                self._objects[kind].clear()

    def close(self) -> None:
        self.unfollow(*self._watches)

    async def _watch(self, api: KubernetesApi, kind: Kind) -> None:
        while True:
            with suppress(aiohttp.ClientError):  # its definition may not be installed yet
                listing = await api.list(kind)
                self._objects[kind] = {_key(subject): subject for subject in listing["items"]}
                self.changed.set()
                async for event in api.watch(kind, listing["metadata"]["resourceVersion"]):
                    if event["type"] == "DELETED":
                        self.remove(kind, event["object"])
                    elif event["type"] in ("ADDED", "MODIFIED"):
                        self.put(kind, event["object"])
            await asyncio.sleep(_RETRY_SECONDS)


def _key(subject: Document) -> tuple[str, str]:
    return subject["metadata"].get("namespace", ""), subject["metadata"]["name"]


def ready_condition(subject: Document) -> Document:
    return next((found for found in dig(subject, "status", "conditions") or [] if found["type"] == "Ready"), {})


def is_ready(subject: Document) -> bool:
    return ready_condition(subject).get("status") == "True"


def is_deleted(subject: Document) -> bool:
    return "deletionTimestamp" in subject["metadata"]


def annotation(subject: Document, name: str) -> str:
    return str(dig(subject, "metadata", "annotations", name) or "")


def published_address(subject: Document) -> str:
    """Return the address in the status of a Service or an Ingress, if it has one."""
    return str((dig(subject, "status", "loadBalancer", "ingress") or [{}])[0].get("ip", ""))
