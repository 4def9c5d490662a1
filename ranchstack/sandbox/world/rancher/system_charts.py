"""What Rancher adds to its own cluster once it runs: its webhook, Cluster API, and the record of that cluster."""

from ..documents import Document
from ..kubernetes.api import DEPLOYMENTS, Kind
from ..kubernetes.cluster import Cluster
from ..kubernetes.containers import Container

_WEBHOOK = "rancher-webhook"
_DEFINITIONS = Kind("apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions")
_MANAGED_CLUSTERS = Kind("management.cattle.io/v3", "Cluster", "clusters")
_CAPI_CLUSTERS = Kind("cluster.x-k8s.io/v1beta2", "Cluster", "clusters")


async def install(cluster: Cluster, namespace: str, rancher: Container) -> None:
    """The webhook is only a Deployment here, and admits nothing. It comes last, and marks the work as done."""
    cluster.mirror.follow(cluster.api, DEPLOYMENTS)
    if cluster.mirror.get(DEPLOYMENTS, namespace, _WEBHOOK):
        return
    await cluster.api.create(_DEFINITIONS, _definition(_MANAGED_CLUSTERS, "Cluster"))
    if "turtles=false" not in rancher.env.get("CATTLE_FEATURES", "").split(","):
        await cluster.api.create(_DEFINITIONS, _definition(_CAPI_CLUSTERS, "Namespaced"))
    cluster.mirror.follow(cluster.api, _MANAGED_CLUSTERS)
    if not cluster.mirror.get(_MANAGED_CLUSTERS, "", "local"):
        # Rancher's webhook gives every imported cluster this annotation, and the default is to manage the version.
        annotations = {"rancher.io/imported-cluster-version-management": "system-default"}
        local = {"metadata": {"name": "local", "annotations": annotations}, "spec": {"internal": True}}
        # Until its definition is served this does nothing, and the mirror's first listing brings another try.
        return await cluster.api.create(_MANAGED_CLUSTERS, local)
    labels = {"app": _WEBHOOK}
    image = rancher.image.rpartition(":")[0] + "-webhook"
    pod = {"metadata": {"labels": labels}, "spec": {"containers": [{"name": _WEBHOOK, "image": image}]}}
    spec = {"selector": {"matchLabels": labels}, "template": pod}
    await cluster.api.create(DEPLOYMENTS, {"metadata": {"namespace": namespace, "name": _WEBHOOK}, "spec": spec})


def _definition(kind: Kind, scope: str) -> Document:
    group, version = kind.api_version.split("/")
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    return {
        "metadata": {"name": f"{kind.plural}.{group}"},
        "spec": {
            "group": group,
            "scope": scope,
            "names": {"kind": kind.name, "plural": kind.plural},
            "versions": [{"name": version, "served": True, "storage": True, "schema": schema}],
        },
    }
