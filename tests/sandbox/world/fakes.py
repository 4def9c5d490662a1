"""Keeps clusters in memory, so that the stand-ins and the front door run without any Kubernetes program."""

import asyncio
import ssl
import uuid
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, cast

import httpx

from ranchstack.sandbox.world.certificates import Authority
from ranchstack.sandbox.world.control import Commands
from ranchstack.sandbox.world.documents import Document, to_base64
from ranchstack.sandbox.world.kubernetes.api import INGRESS_CLASSES, INGRESSES, PODS, SECRETS, SERVICES, Kind
from ranchstack.sandbox.world.kubernetes.cluster import Cluster
from ranchstack.sandbox.world.kubernetes.control_plane import ControlPlanes
from ranchstack.sandbox.world.kubernetes.ingress import DEFAULT_CLASS
from ranchstack.sandbox.world.kubernetes.kubeconfig import Access
from ranchstack.sandbox.world.layout import Layout
from ranchstack.sandbox.world.servers import Servers

HOST = "rancher.example.com"
FIRST_PASSWORD = "first-password"


class MemoryApi:
    """Lists and watches like an API server. Writes are merged one level deep."""

    def __init__(self, plane: str) -> None:
        self.access = Access(server=f"https://{plane}.invalid", ca="", token=plane)
        self.session = self
        self.warnings: list[tuple[str, str]] = []
        self.objects: dict[tuple[Kind, str], Document] = {}
        self.watchers: list[tuple[Kind, asyncio.Queue[Document]]] = []

    def put(self, kind: Kind, name: str, metadata: Document | None = None, **fields: Any) -> None:
        metadata = {"namespace": "default", "name": name, "uid": str(uuid.uuid4()), "generation": 1, **(metadata or {})}
        self.objects[kind, name] = {**fields, "metadata": metadata}
        self._announce(kind, "MODIFIED", self.objects[kind, name])

    def remove(self, kind: Kind, name: str) -> None:
        self._announce(kind, "DELETED", self.objects.pop((kind, name)))

    def secret(self, name: str, data: dict[str, str]) -> None:
        self.put(SECRETS, name, data={key: to_base64(text) for key, text in data.items()})

    def pod(self, name: str, labels: dict[str, str], container: Document | None = None, **spec: Any) -> None:
        containers = [{"name": name, "image": name, **(container or {})}]
        self.put(PODS, name, {"labels": labels}, spec={"containers": containers, **spec}, status={"phase": "Pending"})

    def status(self, kind: Kind, name: str) -> Document:
        return dict(self.objects[kind, name].get("status", {}))

    async def list(self, kind: Kind) -> Document:
        items = [found for (of, _), found in self.objects.items() if of == kind]
        return {"metadata": {"resourceVersion": "1"}, "items": items}

    async def watch(self, kind: Kind, since: str) -> AsyncIterator[Document]:
        events: asyncio.Queue[Document] = asyncio.Queue()
        self.watchers.append((kind, events))
        while True:
            yield await events.get()

    async def create(self, kind: Kind, body: Document) -> None:
        self.put(kind, body["metadata"]["name"], **body)

    async def patch(self, kind: Kind, subject: Document, change: Document, *, manager: str = "") -> Document | None:
        name = subject["metadata"]["name"]
        if self.objects.get((kind, name)) is not subject:
            return None
        self.put(kind, name, **{**subject, **{key: {**subject.get(key, {}), **change[key]} for key in change}})
        return self.objects[kind, name]

    async def replace(self, kind: Kind, body: Document) -> None:
        await self.create(kind, body)

    async def delete(self, kind: Kind, subject: Document) -> None:
        if (kind, subject["metadata"]["name"]) in self.objects:
            self.remove(kind, subject["metadata"]["name"])

    async def set_status(self, kind: Kind, subject: Document, status: Document) -> None:
        await self.patch(kind, subject, {"status": status})

    async def warn(self, kind: Kind, subject: Document, reason: str, message: str) -> None:
        self.warnings.append((reason, message))

    async def close(self) -> None:
        self.watchers.clear()

    def _announce(self, kind: Kind, what: str, subject: Document) -> None:
        for watched, events in self.watchers:
            if watched == kind:
                events.put_nowait({"type": what, "object": subject})


class MemoryControlPlanes:
    kubernetes_minor = 34

    def new_id(self, name: str) -> str:
        return uuid.uuid4().hex

    async def launch(self, plane: str) -> MemoryApi:
        return MemoryApi(plane)

    async def stop(self, plane: str) -> None:
        """No process was started."""


class SmallWorld:
    def __init__(self, folder: Path) -> None:
        layout = Layout(folder)
        layout.run.mkdir()
        self.servers = Servers(layout, cast(ControlPlanes, MemoryControlPlanes()))
        self.commands = Commands(self.servers)
        self.rancher_ca = Authority("team")

    async def reconcile(self) -> None:
        """Return once no stand-in has anything left to do."""
        quiet = 0
        while quiet < 20:  # an event takes a few turns of the loop to reach the mirror
            busy = any(cluster.mirror.changed.is_set() for cluster in self.servers.clusters)
            quiet = 0 if busy else quiet + 1
            await asyncio.sleep(0.005 if busy else 0)

    async def cluster(self, name: str = "management") -> MemoryApi:
        cluster = self.servers.clusters.launch(name)
        await cluster.ready()
        return api_of(cluster)

    def trust(self) -> ssl.SSLContext:
        return ssl.create_default_context(cadata=self.servers.layout.ca.read_text() + self.rancher_ca.pem)

    def client(self, host: str) -> httpx.AsyncClient:
        """Return a client whose every request opens a tunnel of its own."""
        trust = self.trust()
        proxy = f"http://127.0.0.1:{self.servers.front_door.port}"
        return httpx.AsyncClient(base_url=f"https://{host}", proxy=proxy, verify=trust, headers={"Connection": "close"})

    async def install_rancher(self, api: MemoryApi, host: str = HOST, **pod: Any) -> None:
        install_traefik(api)
        certificate, key = self.rancher_ca.issue(host)
        api.secret("tls", {"tls.crt": certificate, "tls.key": key})
        api.secret("tls-ca", {"cacerts.pem": self.rancher_ca.pem})
        api.secret("bootstrap-secret", {"bootstrapPassword": FIRST_PASSWORD})
        api.put(SERVICES, "rancher", spec={"selector": {"app": "rancher"}})
        rule = {"host": host, "http": {"paths": [{"path": "/", "backend": {"service": {"name": "rancher"}}}]}}
        api.put(INGRESSES, "rancher", spec={"rules": [rule], "tls": [{"hosts": [host], "secretName": "tls"}]})
        start_rancher_pod(api, **pod)
        await self.reconcile()


def api_of(cluster: Cluster) -> MemoryApi:
    return cast(MemoryApi, cluster.api)


def install_traefik(api: MemoryApi, annotations: dict[str, str] | None = None) -> None:
    labels = {"app.kubernetes.io/name": "traefik"}
    default = {"annotations": {DEFAULT_CLASS: "true"}}
    api.pod("traefik", labels)
    api.put(SERVICES, "traefik", {"annotations": annotations}, spec={"type": "LoadBalancer", "selector": labels})
    api.put(INGRESS_CLASSES, "traefik", default, spec={"controller": "traefik.io/ingress-controller"})


def start_rancher_pod(
    api: MemoryApi, private_ca: bool = True, agent_tls_mode: str = "", version: str = "v2.14.3"
) -> None:
    """Start a Rancher pod in place of the running one."""
    password = {"secretKeyRef": {"name": "bootstrap-secret", "key": "bootstrapPassword"}}
    mount = {"name": "ca", "mountPath": "/etc/rancher/ssl/cacerts.pem", "subPath": "cacerts.pem"}
    container = {
        "image": f"rancher/rancher:{version}",
        "env": [
            {"name": "CATTLE_BOOTSTRAP_PASSWORD", "valueFrom": password},
            {"name": "CATTLE_AGENT_TLS_MODE", "value": agent_tls_mode},
        ],
        "volumeMounts": [mount] if private_ca else [],
    }
    api.pod("rancher", {"app": "rancher"}, container, volumes=[{"name": "ca", "secret": {"secretName": "tls-ca"}}])


@asynccontextmanager
async def small_world(folder: Path) -> AsyncIterator[SmallWorld]:
    world = SmallWorld(folder)
    front_door = asyncio.create_task(world.servers.front_door.serve())
    try:
        yield world
    finally:
        front_door.cancel()
        for cluster in world.servers.clusters:
            await world.servers.clusters.delete(cluster)
