"""Represents one cluster for the stand-ins."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any

from ..documents import Document
from ..errors import WorldError
from .api import KubernetesApi
from .containers import StartedPod
from .kubeconfig import kubeconfig
from .mirror import Mirror


class NoAddress(Exception):
    """The cloud will not give a Service the address that it asks for. The message is the cloud's."""


AddressSource = Callable[[Document], str]
"""Returns the address that a cloud gives a LoadBalancer Service, or raises `NoAddress`."""


class Cluster:
    def __init__(self, name: str, starting: Coroutine[Any, Any, KubernetesApi], address_for: AddressSource) -> None:
        self.name = name
        self.address_for = address_for
        self.mirror = Mirror()
        self.started_pods: dict[str, StartedPod] = {}
        """The pods are keyed by uid, oldest first."""
        self.on_delete: list[Callable[[], Awaitable[None]]] = []
        self._starting = asyncio.create_task(starting)

    @property
    def is_up(self) -> bool:
        return self._starting.done() and not self._starting.cancelled() and self._starting.exception() is None

    @property
    def api(self) -> KubernetesApi:
        """Return the API client, which exists only once the cluster is `ready`."""
        return self._starting.result()

    async def ready(self) -> None:
        await asyncio.wait([self._starting])  # unlike a plain await, a caller that gives up does not cancel the start
        if self._starting.cancelled():
            raise WorldError(f"The cluster {self.name} was deleted while it was starting.")
        self._starting.result()

    def kubeconfig(self) -> str:
        return kubeconfig({self.name: self.api.access})

    async def close(self) -> None:
        self._starting.cancel()
        self.mirror.close()
        if self.is_up:
            await self.api.session.close()
