"""Requests for Kubernetes objects of any kind. The server's discovery says where each kind is."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any
from urllib.parse import quote

from lightkube.config import client_adapter

from ranchstack.components.errors import NotReady
from ranchstack.components.kube.client import Connection
from ranchstack.components.kube.config import current_context
from ranchstack.components.kube.reader import KubeconfigRefused, NoAnswer, Object

_REQUESTS_AT_ONCE = 8
# The name under which Helm writes from inside Pulumi's provider, so a repair gives each field back to its first owner.
_FIELD_MANAGER = "pulumi-resource-kubernetes"


class Rejected(NotReady):
    """The server answered with an error."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class ObjectApi:
    def __init__(self, http: Any) -> None:
        self._http, self._slots = http, asyncio.Semaphore(_REQUESTS_AT_ONCE)
        self._discovered: dict[str, asyncio.Task[Object | None]] = {}

    async def collection(self, subject: Object, namespace: str) -> str | None:
        """Return the path of the collection that `subject` belongs in, or None if the server has no such kind."""
        version = subject["apiVersion"]
        root = f"/apis/{version}" if "/" in version else f"/api/{version}"
        for resource in (await self._discover(root) or {}).get("resources") or []:
            if resource["kind"] == subject["kind"] and "/" not in resource["name"]:
                place = f"/namespaces/{subject['metadata'].get('namespace') or namespace}"
                return f"{root}{place if resource['namespaced'] else ''}/{resource['name']}"
        return None

    async def has_dropped_version(self, subject: Object) -> bool:
        """Return whether the server has the kind of `subject`, though only in other versions of its API."""
        group, _, _ = subject["apiVersion"].rpartition("/")
        served = (await self._discover(f"/apis/{group}") or {}).get("versions", []) if group else []
        return any([await self.collection(subject | {"apiVersion": one["groupVersion"]}, "") for one in served])

    def forget_kinds(self) -> None:
        self._discovered.clear()

    async def get(self, collection: str, name: str) -> Object | None:
        return await self._found(f"{collection}/{quote(name)}")

    async def items(self, collection: str, selector: str = "") -> list[Object]:
        return list((await self._request("GET", collection, params={"labelSelector": selector})).get("items") or [])

    async def create(self, collection: str, subject: Object) -> None:
        await self._request("POST", collection, json=subject, params={"fieldManager": _FIELD_MANAGER})

    async def update(self, collection: str, subject: Object, *, dry_run: bool = False) -> Object:
        """Return the object as it is stored, or would be. This fails if it has changed since it was read."""
        params = {"fieldManager": _FIELD_MANAGER, **({"dryRun": "All"} if dry_run else {})}
        path = f"{collection}/{quote(subject['metadata']['name'])}"
        return await self._request("PUT", path, json=subject, params=params)

    async def _discover(self, path: str) -> Object | None:
        if path not in self._discovered:
            self._discovered[path] = asyncio.create_task(self._found(path))
        return await self._discovered[path]

    async def _found(self, path: str) -> Object | None:
        try:
            return await self._request("GET", path)
        except Rejected as error:
            if error.status != 404:
                raise
        return None

    async def _request(self, method: str, path: str, **details: Any) -> Object:
        try:
            async with self._slots:
                response = await self._http.request(method, path, **details)
            if response.is_success:
                return dict(response.json())
        except Exception as error:  # transports and credential plugins share no base class
            raise NoAnswer(f"the Kubernetes API does not answer: {str(error) or type(error).__name__}") from None
        status = response.status_code
        # Rancher's proxy takes an expired token for none at all.
        if status == 401 or (status == 403 and "system:unauthenticated" in response.text):
            raise KubeconfigRefused("the Kubernetes API refuses the kubeconfig: it has expired or was revoked")
        message = f"the Kubernetes API answers with status {status}"
        with suppress(ValueError, KeyError, TypeError):
            message = response.json()["message"]
        raise Rejected(status, message)


@asynccontextmanager
async def connect(kubeconfig: str) -> AsyncIterator[ObjectApi]:
    async with client_adapter.AsyncClient(current_context(kubeconfig), Connection()) as http:
        yield ObjectApi(http)
