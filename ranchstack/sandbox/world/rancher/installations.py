"""Finds where Rancher's pods run, and keeps one Rancher for each such cluster."""

from functools import partial

from aiohttp import web

from ..aws.uploads import Uploads
from ..documents import Document, random_name
from ..errors import WorldError
from ..kubernetes import ingress
from ..kubernetes.api import INGRESSES, SECRETS
from ..kubernetes.cluster import Cluster
from ..kubernetes.clusters import Clusters
from ..kubernetes.containers import Container
from ..scenario import Scenario
from . import api, system_charts
from .server import Rancher

_CONTAINER = "rancher"


class Ranchers:
    def __init__(self, clusters: Clusters, scenario: Scenario, uploads: Uploads) -> None:
        self._clusters, self._scenario, self._uploads = clusters, scenario, uploads
        self._installed: dict[Cluster, Rancher] = {}
        self.lost: list[Rancher] = []
        """These Ranchers have lost their cluster, oldest first. Their downstream clusters keep running."""

    async def reconcile(self, cluster: Cluster) -> None:
        newest = _newest_rancher(cluster, cluster.mirror.ready_pods())
        if newest is None:
            return
        namespace, container = newest
        if cluster not in self._installed:
            await self._install(cluster, namespace, container)
        rancher = self._installed[cluster]
        rancher.settings.follow(container)
        beside = [found for found in cluster.mirror.all(INGRESSES) if found["metadata"]["namespace"] == namespace]
        rancher.host = next((host for found in beside for host in ingress.hosts(found)), rancher.host)
        rancher.catch_up()
        if "CATTLE_NAMESPACE" in container.env:  # from the chart; nothing looks inside an existing Rancher's cluster
            await system_charts.install(cluster, namespace, container)

    async def reconcile_projects(self, cluster: Cluster) -> None:
        for rancher in list(self._installed.values()):
            await rancher.teams.reconcile(cluster)

    async def handle(self, cluster: Cluster, pods: list[Document], request: web.BaseRequest) -> web.StreamResponse:
        """Answer a request that an Ingress sends to `pods`."""
        if _newest_rancher(cluster, pods) is None:
            return web.Response(status=502, text="The sandbox runs no containers, and simulates only Rancher's.\n")
        await self.reconcile(cluster)  # the client may have seen a pod turn Ready before the loop did
        return await api.answer(self._installed[cluster], request)

    def catch_up(self) -> None:
        for rancher in self._installed.values():
            rancher.catch_up()

    def launch_downstream_clusters(self) -> None:
        for rancher in self._installed.values():
            for cluster in rancher.clusters.where(state="active"):
                rancher.clusters.api_server(cluster["id"], rancher.host)

    def of(self, cluster: Cluster) -> Rancher | None:
        return self._installed.get(cluster)

    def move(self, rancher: Rancher, cluster: Cluster) -> None:
        """Move a lost Rancher's data to `cluster`, as a restore does. It answers once Rancher's pods run there."""
        self.lost.remove(rancher)
        rancher.clusters.move_home(cluster)
        self._place_on(rancher, cluster)

    def at(self, host: str) -> Rancher | None:
        return next((rancher for rancher in self._installed.values() if rancher.host == host), None)

    def started_at(self, host: str) -> Rancher:
        rancher = self.at(host)
        if rancher is None:
            raise WorldError(f"No Rancher has started at {host}.")
        return rancher

    def objects(self, host: str, schema: str) -> list[Document]:
        rancher = self.started_at(host)
        for collection in rancher.collections:
            if collection.schema == schema:
                return [collection.read_back(stored) for stored in collection.objects.values()]
        known = ", ".join(sorted(collection.schema for collection in rancher.collections))
        raise WorldError(f"Rancher has no type {schema}. Choose from {known}.")

    async def _install(self, cluster: Cluster, namespace: str, container: Container) -> None:
        given = container.env.get("CATTLE_BOOTSTRAP_PASSWORD")
        password = given or random_name(54)
        self._place_on(Rancher(cluster, password, self._clusters, self._scenario, self._uploads), cluster)
        if not given:
            metadata = {"namespace": namespace, "name": "bootstrap-secret"}
            await cluster.api.create(SECRETS, {"metadata": metadata, "stringData": {"bootstrapPassword": password}})

    def _place_on(self, rancher: Rancher, cluster: Cluster) -> None:
        if cluster not in self._installed:
            cluster.on_delete.append(partial(self._lose, cluster))
        self._installed[cluster] = rancher

    async def _lose(self, cluster: Cluster) -> None:
        self.lost.append(self._installed.pop(cluster))


def _newest_rancher(cluster: Cluster, pods: list[Document]) -> tuple[str, Container] | None:
    """Return the namespace and the container of the Rancher pod that started last."""
    namespaces = {pod["metadata"]["uid"]: pod["metadata"]["namespace"] for pod in pods}
    for uid, containers in reversed(cluster.started_pods.items()):
        if uid in namespaces and _CONTAINER in containers:
            return namespaces[uid], containers[_CONTAINER]
    return None
