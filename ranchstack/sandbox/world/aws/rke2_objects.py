"""Creates what RKE2 puts into its cluster: a Node for each server, and the bundled ingress controller."""

from collections.abc import Sequence

from ..documents import Document, dig, timestamp
from ..kubernetes.api import INGRESS_CLASSES, SERVICES, Kind
from ..kubernetes.cluster import Cluster
from ..kubernetes.ingress import DEFAULT_CLASS, IMPLEMENTATIONS
from ..kubernetes.mirror import annotation, is_ready, published_address
from .rke2_boot import Datastore, Server

NODES = Kind("v1", "Node", "nodes")
DAEMON_SETS = Kind("apps/v1", "DaemonSet", "daemonsets")

_SYSTEM, _PLAN = "kube-system", "ranchstack/plan"
_CLASSES = {"traefik": "traefik", "ingress-nginx": "nginx"}
_SILENT = "Kubelet stopped posting node status."


async def register_nodes(cluster: Cluster, datastore: Datastore, members: Sequence[Server]) -> None:
    cluster.mirror.follow(cluster.api, NODES)
    nodes = {node["metadata"]["name"]: node for node in cluster.mirror.all(NODES)}
    dead = [node for name, node in nodes.items() if name not in {member.id for member in members}]
    for node in filter(is_ready, dead):
        await cluster.api.set_status(NODES, node, _readiness("Unknown", _SILENT))
    for member in members:
        if member.id in nodes:
            await _report(cluster, nodes[member.id], member, datastore)
        elif any(node["metadata"]["name"] in datastore.peers for node in dead):
            member.log_waiting("etcd takes no new member while a dead one is listed")
        else:
            metadata = {"name": member.id, "labels": {"ranchstack/server": member.number}}
            await cluster.api.create(NODES, {"metadata": metadata})


async def _report(cluster: Cluster, node: Document, server: Server, datastore: Datastore) -> None:
    assert server.plan
    if server.minor < datastore.minor:
        server.log_waiting(f"{server.installed} cannot run on the data of 1.{datastore.minor}")
        if is_ready(node):
            await cluster.api.set_status(NODES, node, _readiness("Unknown", _SILENT))
    elif not is_ready(node) or dig(node, "status", "nodeInfo", "kubeletVersion") != server.installed:
        datastore.minor = server.minor
        status = {
            **_readiness("True", "kubelet is posting ready status"),
            "nodeInfo": {"kubeletVersion": server.installed},
        }
        await cluster.api.set_status(NODES, node, status)
    elif server.installed == server.plan.version and annotation(node, _PLAN) != server.plan.digest:
        change = {"metadata": {"annotations": {_PLAN: server.plan.digest}}, "spec": {"taints": None}}
        await cluster.api.patch(NODES, node, change)


def _readiness(status: str, message: str) -> Document:
    return {"conditions": [{"type": "Ready", "status": status, "message": message, "lastHeartbeatTime": timestamp()}]}


async def run_ingress(cluster: Cluster, chosen: Sequence[str], *, reachable: bool) -> None:
    """Install the controller. The real one listens on its nodes' ports; here a LoadBalancer Service replaces those."""
    cluster.mirror.follow(cluster.api, DAEMON_SETS)
    for controller, class_name in _CLASSES.items():
        name, runs = f"rke2-{controller}", controller in chosen
        labels = {"app.kubernetes.io/name": name}
        metadata = {"namespace": _SYSTEM, "name": name + ("" if controller == "traefik" else "-controller")}
        pod = {"metadata": {"labels": labels}, "spec": {"containers": [{"name": name, "image": name}]}}
        pods = {"selector": {"matchLabels": labels}, "template": pod}
        service = {"type": "LoadBalancer", "selector": labels, "ports": [{"name": "https", "port": 443}]}
        default = {"name": class_name, "annotations": {DEFAULT_CLASS: str(controller in chosen[:1]).lower()}}
        await _ensure(cluster, INGRESS_CLASSES, default, {"controller": IMPLEMENTATIONS[name]}, wanted=runs)
        await _ensure(cluster, DAEMON_SETS, metadata, pods, wanted=runs)
        await _ensure(cluster, SERVICES, {"namespace": _SYSTEM, "name": name}, service, wanted=runs and reachable)


def ingress_address(cluster: Cluster) -> str | None:
    services = (cluster.mirror.get(SERVICES, _SYSTEM, f"rke2-{controller}") for controller in _CLASSES)
    return next((published_address(service) for service in services if service), None)


async def _ensure(cluster: Cluster, kind: Kind, metadata: Document, spec: Document, *, wanted: bool) -> None:
    namespace, api = metadata.get("namespace", ""), cluster.api
    present = cluster.mirror.get(kind, namespace, metadata["name"]) is not None
    if wanted and not present:
        await api.create(kind, {"metadata": metadata, "spec": spec})
    elif present and not wanted:
        url = f"{api.access.server}{kind.path(namespace)}/{metadata['name']}"
        async with api.session.delete(url, headers=api.authorization) as answer:
            await answer.read()
