"""Simulates `flux migrate`, which leaves each of Flux's CRDs with its storage version as the only stored one."""

from ..documents import Document
from .api import PODS, Kind
from .cluster import Cluster

_DEFINITIONS = Kind("apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions")


def migrates(pod: Document) -> bool:
    container = pod["spec"]["containers"][0]
    return "flux-cli" in container["image"] and "migrate" in container.get("command", [])


async def run_migrations(cluster: Cluster) -> None:
    for pod in filter(migrates, cluster.mirror.ready_pods()):
        for definition in (await cluster.api.list(_DEFINITIONS))["items"]:
            if definition["spec"]["group"].endswith(".toolkit.fluxcd.io"):
                stored = [version["name"] for version in definition["spec"]["versions"] if version["storage"]]
                await cluster.api.set_status(_DEFINITIONS, definition, {"storedVersions": stored})
        ended = {"phase": "Succeeded", "conditions": [{"type": "Ready", "status": "False"}]}
        await cluster.api.set_status(PODS, pod, ended)
