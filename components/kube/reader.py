"""Sends the Kubernetes requests of the readiness checks. A failed request raises `NotReady`, and never passes."""

from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from typing import Any

from lightkube import ApiError, AsyncClient
from lightkube.generic_resource import create_global_resource, create_namespaced_resource
from lightkube.types import PatchType

from ..errors import NotReady
from .client import Client

Object = dict[str, Any]
Kind = Any

NAMESPACE = create_global_resource("", "v1", "Namespace", "namespaces")
POD = create_namespaced_resource("", "v1", "Pod", "pods")
SECRET = create_namespaced_resource("", "v1", "Secret", "secrets")
SERVICE = create_namespaced_resource("", "v1", "Service", "services")
EVENT = create_namespaced_resource("", "v1", "Event", "events")
DEPLOYMENT = create_namespaced_resource("apps", "v1", "Deployment", "deployments")
STATEFUL_SET = create_namespaced_resource("apps", "v1", "StatefulSet", "statefulsets")
DAEMON_SET = create_namespaced_resource("apps", "v1", "DaemonSet", "daemonsets")
AUTOSCALER = create_namespaced_resource("autoscaling", "v2", "HorizontalPodAutoscaler", "horizontalpodautoscalers")
INGRESS = create_namespaced_resource("networking.k8s.io", "v1", "Ingress", "ingresses")


class NotFound(NotReady):
    """The cluster has no such object, or no such kind."""


class NoAnswer(NotReady):
    """The request failed in a way that says nothing of the object: the server is down, or cannot be reached."""


class KubeconfigRefused(NotReady):
    """The server answers, and does not accept the credentials."""


class Reader:
    def __init__(self, client: AsyncClient) -> None:
        self._client = client

    async def get(self, kind: Kind, namespace: str, name: str) -> Object:
        with _translated_errors():
            return dict(await self._client.get(kind, name, namespace=namespace))

    async def get_global(self, kind: Kind, name: str) -> Object:
        with _translated_errors():
            return dict(await self._client.get(kind, name))

    async def find(self, kind: Kind, namespace: str, **selectors: Any) -> list[Object]:
        with _translated_errors():
            return [dict(item) async for item in self._client.list(kind, namespace=namespace, **selectors)]

    async def annotate(
        self, kind: Kind, namespace: str | None, name: str, annotations: Mapping[str, str | None]
    ) -> None:
        """Set annotations, or with None remove them."""
        patch = {"metadata": {"annotations": dict(annotations)}}
        with _translated_errors():
            await self._client.patch(kind, name, patch, namespace=namespace, patch_type=PatchType.MERGE)

    async def delete(self, kind: Kind, namespace: str, name: str) -> None:
        with _translated_errors():
            await self._client.delete(kind, name, namespace=namespace)

    async def create_global(self, kind: Kind, body: Object) -> None:
        with _translated_errors():
            await self._client.create(kind(body))

    async def delete_global(self, kind: Kind, name: str) -> None:
        with _translated_errors():
            await self._client.delete(kind, name)

    async def find_global(self, kind: Kind, **selectors: Any) -> list[Object]:
        with _translated_errors():
            return [dict(item) async for item in self._client.list(kind, **selectors)]

    async def last_warning(self, subject: Object) -> str:
        """Return the newest Warning event about `subject`, as a clause to append to a reason."""
        about = {"involvedObject.uid": subject["metadata"]["uid"], "type": "Warning"}
        events = await self.find(EVENT, subject["metadata"]["namespace"], fields=about)
        newest = max(events, key=lambda event: event.get("lastTimestamp") or event.get("eventTime") or "", default=None)
        return f" ({newest.get('reason')}: {newest.get('message')})" if newest else ""


@asynccontextmanager
async def connect(kubeconfig: str) -> AsyncIterator[Reader]:
    client = Client(kubeconfig)
    try:
        yield Reader(client)
    finally:
        await client.close()


@contextmanager
def _translated_errors() -> Iterator[None]:
    try:
        yield
    except ApiError as error:
        status, text = error.response.status_code, error.response.text
        # Rancher's proxy treats an invalid token as no token, and its errors have no `message`.
        if status == 401 or (status == 403 and "system:unauthenticated" in text):
            raise KubeconfigRefused(
                "the Kubernetes API refuses the kubeconfig: it has expired or was revoked"
            ) from None
        reason = error.status.message or f"status {status}"
        failure = NotFound if status == 404 else NoAnswer
        raise failure(f"the Kubernetes API gave no answer that can be used: {reason}") from None
    except Exception as error:  # statuses, transports and credential plugins share no base class
        reason = str(error) or type(error).__name__
        raise NoAnswer(f"the Kubernetes API gave no answer that can be used: {reason}") from None
