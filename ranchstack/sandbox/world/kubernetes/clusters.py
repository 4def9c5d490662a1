"""Tracks the clusters, each with a loop that runs the stand-ins whenever anything in it changes."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterator
from pathlib import Path

from ..documents import Document
from ..errors import WorldError
from ..layout import write_whole
from .addresses import DYNAMIC, unused_address
from .api import CONFIG_MAPS, INGRESS_CLASSES, INGRESSES, PODS, SECRETS, SERVICES
from .cluster import AddressSource, Cluster
from .control_plane import ControlPlanes, Trust
from .kubeconfig import kubeconfig

Reconciler = Callable[[Cluster], Awaitable[None]]

_log = logging.getLogger(__name__)
_RETRY_SECONDS = 1


class Clusters:
    def __init__(self, control_planes: ControlPlanes, kubeconfig_file: Path) -> None:
        self.reconcilers: list[Reconciler] = []
        self._control_planes, self._kubeconfig_file = control_planes, kubeconfig_file
        self._running: dict[Cluster, tuple[str, asyncio.Task[None]]] = {}
        self._addresses: dict[str, str] = {}
        self._write_kubeconfig()

    def __iter__(self) -> Iterator[Cluster]:
        return iter(list(self._running))

    def launch(self, name: str, address_for: AddressSource | None = None, *, trust: Trust | None = None) -> Cluster:
        """Start a cluster and return at once. Await the cluster's `ready` before using it."""
        plane = self._control_planes.new_id(name)
        if any(cluster.name == name for cluster in self):  # two subscriptions may each have one of this name
            name = plane
        if trust:
            self._control_planes.write_trust(plane, trust)
        cluster = Cluster(name, self._control_planes.launch(plane), address_for or self.dynamic_address)
        self._running[cluster] = plane, asyncio.create_task(self._reconcile(cluster))
        return cluster

    def reissue(self, cluster: Cluster, trust: Trust) -> None:
        self._control_planes.write_trust(self._running[cluster][0], trust)

    async def delete(self, cluster: Cluster) -> None:
        await asyncio.shield(self._delete(cluster))  # a client that disconnects must not leave half a cluster

    def resync(self) -> None:
        """Run the stand-ins again, after a change outside the clusters that may affect them."""
        for cluster in self:
            cluster.mirror.changed.set()

    def dynamic_address(self, service: Document) -> str:
        uid = service["metadata"]["uid"]
        if uid not in self._addresses:
            self._addresses[uid] = unused_address(DYNAMIC, self._addresses.values())
        return self._addresses[uid]

    async def _delete(self, cluster: Cluster) -> None:
        if cluster not in self._running:
            return
        plane, loop = self._running.pop(cluster)
        loop.cancel()
        self._write_kubeconfig()
        await cluster.close()
        await self._control_planes.stop(plane)
        for clean_up in cluster.on_delete:
            await clean_up()

    async def _reconcile(self, cluster: Cluster) -> None:
        try:
            await cluster.ready()
        except WorldError as error:
            _log.error("%s", error)
            return
        self._write_kubeconfig()
        for kind in (SECRETS, CONFIG_MAPS, PODS, SERVICES, INGRESSES, INGRESS_CLASSES):
            cluster.mirror.follow(cluster.api, kind)
        changed = cluster.mirror.changed
        while await changed.wait():
            changed.clear()
            for reconcile in self.reconcilers:
                try:
                    await reconcile(cluster)
                except Exception:  # one stand-in's failure must not stop the others
                    _log.exception("A stand-in failed in %s.", cluster.name)
                    asyncio.get_running_loop().call_later(_RETRY_SECONDS, changed.set)
            await asyncio.sleep(0.02)  # changes come in bursts

    def _write_kubeconfig(self) -> None:
        contexts = {cluster.name: cluster.api.access for cluster in self if cluster.is_up}
        write_whole(self._kubeconfig_file, kubeconfig(contexts))
