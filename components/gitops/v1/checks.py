"""Checks whether Flux v1 runs, has synced, or is gone. It has no status of its own to read."""

from ...errors import NotReady
from ...kube.reader import DEPLOYMENT, POD, SECRET, Object, Reader
from ...kube.workloads import RemovedByHand, require_rollout

FLUX, OPERATOR = RELEASES = ("flux", "helm-operator")

_SYNCED_REVISION = "flux.weave.works/sync-hwm"


class NotSynced(NotReady):
    """Flux runs and has applied nothing. Only its log says why."""


async def require_running(cluster: Reader, namespace: str) -> None:
    for release in RELEASES:
        for deployment in await deployments(cluster, namespace, release):
            await require_rollout(cluster, namespace, deployment["metadata"]["name"])


async def require_sync(cluster: Reader, namespace: str) -> None:
    for deployment in await deployments(cluster, namespace, FLUX):
        flags = flags_of(deployment)
        if flags.get("--sync-state") == "secret":
            secret = await cluster.get(SECRET, namespace, flags["--k8s-secret-name"])
            if not secret["metadata"].get("annotations", {}).get(_SYNCED_REVISION):
                raise NotSynced("it has applied no revision")


def flags_of(deployment: Object) -> dict[str, str]:
    """Return the flags that Flux runs with. The user's values may have changed any of ours."""
    arguments = deployment["spec"]["template"]["spec"]["containers"][0].get("args", [])
    return dict(argument.partition("=")[::2] for argument in arguments)


async def remains(cluster: Reader, namespace: str) -> list[str]:
    """Return the Deployments and pods that are left. helm-operator may take five minutes to terminate."""
    return [
        f"{what} {namespace}/{found['metadata']['name']}"
        for what, kind in (("deployment", DEPLOYMENT), ("pod", POD))
        for release in RELEASES
        for found in await cluster.find(kind, namespace, labels={"release": release})
    ]


async def deployments(cluster: Reader, namespace: str, release: str) -> list[Object]:
    if found := await cluster.find(DEPLOYMENT, namespace, labels={"release": release}):
        return found
    raise RemovedByHand(f"Namespace {namespace} has no Deployment of the release {release}")
