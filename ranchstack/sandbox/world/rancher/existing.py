"""Starts the user's existing Rancher. It runs on a cluster of its own, and is reached like any other."""

import asyncio
import time
from collections import defaultdict

from ..certificates import Authority
from ..documents import Document, random_name
from ..errors import WorldError
from ..kubernetes.api import DEPLOYMENTS, INGRESSES, NAMESPACES, SECRETS, SERVICES, KubernetesApi
from ..kubernetes.clusters import Clusters
from ..kubernetes.existing import ExistingClusters
from .installations import Ranchers
from .server import Rancher

_NAMESPACE, _NAME = "cattle-system", "rancher"
_READY_SECONDS = 120


class ExistingRanchers:
    def __init__(self, clusters: Clusters, existing_clusters: ExistingClusters, ranchers: Ranchers) -> None:
        self._clusters, self._existing_clusters, self._ranchers = clusters, existing_clusters, ranchers
        self._authority = Authority("existing Rancher")
        self._tokens: dict[str, str] = {}
        self._turns: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def access(self, host: str, version: str) -> dict[str, str]:
        """Return an administrator's `token` and the `ca`, once Rancher runs `version` at `host`."""
        async with self._turns[host]:
            if not self._running(host, version):
                await self._start(host, version)
            deadline = time.monotonic() + _READY_SECONDS
            while not (rancher := self._running(host, version)):
                if time.monotonic() > deadline:
                    raise WorldError(f"The existing Rancher at {host} did not become ready.")
                await asyncio.sleep(0.1)
            if host not in self._tokens:
                [admin] = rancher.users.where(username="admin")
                self._tokens[host] = rancher.tokens.issue(admin["id"], 0, "Created by the team")["token"]
            return {"token": self._tokens[host], "ca": rancher.settings.value("cacerts")}

    def _running(self, host: str, version: str) -> Rancher | None:
        rancher = self._ranchers.at(host)
        return rancher if rancher and rancher.settings.value("server-version") == f"v{version}" else None

    async def _start(self, host: str, version: str) -> None:
        name = f"home-of-{host}"
        if self._ranchers.at(host) and all(cluster.name != name for cluster in self._clusters):
            raise WorldError(f"Another environment has installed Rancher at {host}. Set versions.rancher to its own.")
        await self._existing_clusters.kubeconfig(name)
        api = next(cluster for cluster in self._clusters if cluster.name == name).api
        for deployment in (await api.list(DEPLOYMENTS))["items"]:
            if deployment["metadata"]["name"] == _NAME:
                await api.patch(DEPLOYMENTS, deployment, {"spec": _deployment(version)})
                return
        await self._install(api, host, version)

    async def _install(self, api: KubernetesApi, host: str, version: str) -> None:
        certificate, key = self._authority.issue(host)
        metadata = {"namespace": _NAMESPACE, "name": _NAME}
        data = {"tls.crt": certificate, "tls.key": key, "cacerts.pem": self._authority.pem}
        backend = {"service": {"name": _NAME, "port": {"number": 80}}}
        rule = {"host": host, "http": {"paths": [{"path": "/", "pathType": "Prefix", "backend": backend}]}}
        routes = {"rules": [rule], "tls": [{"hosts": [host], "secretName": _NAME}]}
        service = {"selector": {"app": _NAME}, "ports": [{"port": 80}]}
        await api.create(NAMESPACES, {"metadata": {"name": _NAMESPACE}})
        await api.create(SECRETS, {"metadata": metadata, "stringData": data})
        await api.create(SERVICES, {"metadata": metadata, "spec": service})
        await api.create(INGRESSES, {"metadata": metadata, "spec": routes})
        await api.create(DEPLOYMENTS, {"metadata": metadata, "spec": _deployment(version)})


def _deployment(version: str) -> Document:
    container = {
        "name": _NAME,
        "image": f"rancher/rancher:v{version}",
        "env": [{"name": "CATTLE_BOOTSTRAP_PASSWORD", "value": random_name(32)}],
        "volumeMounts": [{"name": "ca", "mountPath": "/etc/rancher/ssl/cacerts.pem", "subPath": "cacerts.pem"}],
    }
    pod = {"containers": [container], "volumes": [{"name": "ca", "secret": {"secretName": _NAME}}]}
    labels = {"app": _NAME}
    return {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}}
