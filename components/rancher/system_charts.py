"""Checks what Rancher installs after its own pods are Ready. Until then it cannot provision a cluster."""

from lightkube.generic_resource import create_global_resource

from ..errors import NotReady
from ..kube.reader import DEPLOYMENT, Object, Reader
from ..kube.status import condition
from ..kube.workloads import require_newest_pods
from .names import NAMESPACE

WEBHOOK = "rancher-webhook"
_DEFINITION = create_global_resource(
    "apiextensions.k8s.io", "v1", "CustomResourceDefinition", "customresourcedefinitions"
)
_CLUSTER_API = "clusters.cluster.x-k8s.io"
# Rancher installs Cluster API itself up to 2.12, and through Turtles from 2.13.
_INSTALL_CLUSTER_API = {"embedded-cluster-api", "turtles", "provisioningv2", "multi-cluster-management"}


async def require_system_charts(cluster: Reader) -> None:
    """Raise `NotReady` until Rancher's webhook runs and, unless a feature flag turns it off, Cluster API is there."""
    try:
        await require_newest_pods(cluster, await cluster.get(DEPLOYMENT, NAMESPACE, WEBHOOK))
    except NotReady as reason:
        raise NotReady(f"Rancher's webhook is not running: {reason}") from None
    await require_cluster_api(cluster, await cluster.get(DEPLOYMENT, NAMESPACE, "rancher"))


async def require_cluster_api(cluster: Reader, rancher: Object) -> None:
    """Require Cluster API's CRD, unless a feature flag in `rancher`, which is its Deployment, turns it off."""
    if _INSTALL_CLUSTER_API & _disabled_features(rancher):
        return
    try:
        definition = await cluster.get_global(_DEFINITION, _CLUSTER_API)
    except NotReady as reason:
        raise NotReady(f"Rancher has not installed Cluster API: {reason}") from None
    if condition(definition, "Established").get("status") != "True":
        raise NotReady(f"the CRD {_CLUSTER_API} is not established")


def _disabled_features(deployment: Object) -> set[str]:
    flags = (
        flag.partition("=")
        for container in deployment["spec"]["template"]["spec"]["containers"]
        for variable in container.get("env", [])
        if variable["name"] == "CATTLE_FEATURES"
        for flag in variable.get("value", "").split(",")
    )
    return {name for name, _, enabled in flags if enabled.lower() in ("false", "f", "0")}
