"""Installs what Rancher adds to its own cluster: its webhook, Cluster API, and the record of that cluster."""

from ..kubernetes.api import DEPLOYMENTS, Kind
from ..kubernetes.cluster import Cluster
from ..kubernetes.containers import Container
from ..kubernetes.definitions import define

_WEBHOOK = "rancher-webhook"
_MANAGED_CLUSTERS = Kind("management.cattle.io/v3", "Cluster", "clusters")
_CAPI_CLUSTERS = Kind("cluster.x-k8s.io/v1beta2", "Cluster", "clusters")


async def install(cluster: Cluster, namespace: str, rancher: Container) -> None:
    """The webhook is only a Deployment here, and admits nothing. It comes last, and marks the work as done."""
    cluster.mirror.follow(cluster.api, DEPLOYMENTS)
    if cluster.mirror.get(DEPLOYMENTS, namespace, _WEBHOOK):
        return
    await define(cluster.api, _MANAGED_CLUSTERS, "Cluster")
    if "turtles=false" not in rancher.env.get("CATTLE_FEATURES", "").split(","):
        await define(cluster.api, _CAPI_CLUSTERS, "Namespaced")
    cluster.mirror.follow(cluster.api, _MANAGED_CLUSTERS)
    if not cluster.mirror.get(_MANAGED_CLUSTERS, "", "local"):
        # Rancher's webhook gives every imported cluster this annotation, and the default is to manage the version.
        annotations = {"rancher.io/imported-cluster-version-management": "system-default"}
        local = {"metadata": {"name": "local", "annotations": annotations}, "spec": {"internal": True}}
        # Until its definition is served this does nothing, and the mirror's first listing triggers a retry.
        return await cluster.api.create(_MANAGED_CLUSTERS, local)
    labels = {"app": _WEBHOOK}
    image = rancher.image.rpartition(":")[0] + "-webhook"
    pod = {"metadata": {"labels": labels}, "spec": {"containers": [{"name": _WEBHOOK, "image": image}]}}
    spec = {"selector": {"matchLabels": labels}, "template": pod}
    await cluster.api.create(DEPLOYMENTS, {"metadata": {"namespace": namespace, "name": _WEBHOOK}, "spec": spec})
