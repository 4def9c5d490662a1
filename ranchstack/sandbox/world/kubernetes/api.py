"""Implements the few requests that the stand-ins send to an API server."""

import hashlib
import json
import ssl
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass

import aiohttp

from ..documents import Document, timestamp
from ..relay import loopback_session
from .kubeconfig import Access


@dataclass(frozen=True)
class Kind:
    api_version: str
    name: str
    plural: str
    field_selector: str = ""

    def path(self, namespace: str | None = None) -> str:
        root = "apis" if "/" in self.api_version else "api"
        return f"/{root}/{self.api_version}{f'/namespaces/{namespace}' if namespace else ''}/{self.plural}"


NAMESPACES = Kind("v1", "Namespace", "namespaces")
PODS = Kind("v1", "Pod", "pods")
SERVICES = Kind("v1", "Service", "services")
CONFIG_MAPS = Kind("v1", "ConfigMap", "configmaps")
# Helm's records are large, and no pod mounts them.
SECRETS = Kind("v1", "Secret", "secrets", "type!=helm.sh/release.v1")
EVENTS = Kind("v1", "Event", "events")
DEPLOYMENTS = Kind("apps/v1", "Deployment", "deployments")
INGRESSES = Kind("networking.k8s.io/v1", "Ingress", "ingresses")
INGRESS_CLASSES = Kind("networking.k8s.io/v1", "IngressClass", "ingressclasses")


class KubernetesApi:
    def __init__(self, access: Access) -> None:
        self.access = access
        self.authorization = {"Authorization": f"Bearer {access.token}"}
        self.session = loopback_session(aiohttp.TCPConnector(ssl=ssl.create_default_context(cadata=access.ca), limit=0))

    async def is_ready(self) -> bool:
        try:
            async with self.session.get(self.access.server + "/readyz", headers=self.authorization) as answer:
                return answer.ok
        except aiohttp.ClientError:
            return False

    async def list(self, kind: Kind) -> Document:
        async with self._read(kind) as answer:
            return dict(await answer.json())

    async def watch(self, kind: Kind, since: str) -> AsyncIterator[Document]:
        async with self._read(kind, watch="true", resourceVersion=since) as answer:
            unfinished = b""
            async for chunk in answer.content.iter_any():  # a line may be longer than aiohttp allows
                *lines, unfinished = (unfinished + chunk).split(b"\n")
                for line in lines:
                    yield json.loads(line)

    async def create(self, kind: Kind, body: Document) -> None:
        """Create the object, unless it exists."""
        body = {"apiVersion": kind.api_version, "kind": kind.name, **body}
        await self._write("POST", kind.path(body["metadata"].get("namespace")), body, "application/json")

    async def patch(
        self, kind: Kind, subject: Document, change: Document, subresource: str = "", *, manager: str = "stand-in"
    ) -> Document | None:
        """Patch `subject` and return it, unless it was changed or deleted: the watch then triggers a retry."""
        metadata = subject["metadata"]
        path = f"{kind.path(metadata.get('namespace'))}/{metadata['name']}{subresource}?fieldManager={manager}"
        change = {**change, "metadata": {**change.get("metadata", {}), "resourceVersion": metadata["resourceVersion"]}}
        return await self._write("PATCH", path, change, "application/merge-patch+json")

    async def replace(self, kind: Kind, body: Document) -> None:
        """Replace the object, unless it was deleted or is no longer at the `resourceVersion` that `body` may name."""
        path = f"{kind.path(body['metadata'].get('namespace'))}/{body['metadata']['name']}"
        await self._write("PUT", path, {"apiVersion": kind.api_version, "kind": kind.name, **body}, "application/json")

    async def delete(self, kind: Kind, subject: Document) -> None:
        """Delete the object, if it exists."""
        path = f"{kind.path(subject['metadata'].get('namespace'))}/{subject['metadata']['name']}"
        await self._write("DELETE", path, {}, "application/json")

    async def set_status(self, kind: Kind, subject: Document, status: Document) -> None:
        await self.patch(kind, subject, {"status": status}, "/status")

    async def warn(self, kind: Kind, subject: Document, reason: str, message: str) -> None:
        """Record a Warning event, unless the same one exists."""
        about = {key: subject["metadata"][key] for key in ("namespace", "name", "uid")}
        digest = hashlib.sha256(f"{about['uid']}{reason}{message}".encode()).hexdigest()[:16]
        event = {
            "metadata": {"namespace": about["namespace"], "name": f"{about['name']}.{digest}"},
            "involvedObject": {"apiVersion": kind.api_version, "kind": kind.name, **about},
            "type": "Warning",
            "reason": reason,
            "message": message,
            "count": 1,
            "firstTimestamp": timestamp(),
            "lastTimestamp": timestamp(),
        }
        await self.create(EVENTS, event)

    def _read(self, kind: Kind, **query: str) -> AbstractAsyncContextManager[aiohttp.ClientResponse]:
        query["fieldSelector"] = kind.field_selector
        url = self.access.server + kind.path()
        return self.session.get(url, params=query, headers=self.authorization, raise_for_status=True)

    async def _write(self, method: str, path: str, body: Document, content_type: str) -> Document | None:
        url, headers = self.access.server + path, {**self.authorization, "Content-Type": content_type}
        async with self.session.request(method, url, data=json.dumps(body), headers=headers) as answer:
            text = await answer.text()
            if not answer.ok and answer.status not in (404, 409):
                raise aiohttp.ClientError(f"{method} {path}: {text}")
            return dict(json.loads(text)) if answer.ok else None
