"""Checks that pods are Ready and, if not, says which one and why."""

from pulumi import RunError

from ..errors import NotReady
from .reader import DEPLOYMENT, POD, NotFound, Object, Reader
from .status import condition


class RemovedByHand(RunError):
    """Something that this run expects to be installed is missing or stopped, so waiting would not help."""

    def __init__(self, finding: str) -> None:
        super().__init__(f"{finding}. Run `ranchstack up` with --refresh, which repairs changes made by hand.")


async def require_pods(cluster: Reader, namespace: str, labels: dict[str, str]) -> None:
    pods = [pod for pod in await cluster.find(POD, namespace, labels=labels) if is_meant_to_run(pod)]
    if not pods:
        selector = ",".join(f"{key}={value}" for key, value in labels.items())
        raise NotReady(f"namespace {namespace} has no pod with {selector}")
    for pod in pods:
        if condition(pod, "Ready").get("status") != "True":
            raise NotReady(await why_unready(cluster, pod))


async def why_unready(cluster: Reader, pod: Object) -> str:
    name = f"{pod['metadata']['namespace']}/{pod['metadata']['name']}"
    return f"pod {name} is not Ready: {_problem(pod)}{await cluster.last_warning(pod)}"


async def require_rollout(cluster: Reader, namespace: str, name: str) -> None:
    """Require that a Deployment that has been installed is rolled out. Raise `RemovedByHand` if it cannot be."""
    try:
        deployment = await cluster.get(DEPLOYMENT, namespace, name)
    except NotFound:
        raise RemovedByHand(f"Deployment {namespace}/{name} is missing") from None
    if not deployment["spec"]["replicas"]:
        raise RemovedByHand(f"Deployment {namespace}/{name} is scaled to 0")
    await require_newest_pods(cluster, deployment)


async def require_newest_pods(cluster: Reader, deployment: Object) -> None:
    """Require that every replica runs the newest template. Ready pods of the previous version do not count."""
    namespace, name = deployment["metadata"]["namespace"], deployment["metadata"]["name"]
    status, wanted = deployment.get("status", {}), deployment["spec"]["replicas"]
    if status.get("observedGeneration") != deployment["metadata"]["generation"]:
        raise NotReady(f"the rollout of {namespace}/{name} has not begun")
    if failure := condition(deployment, "ReplicaFailure"):
        raise NotReady(f"{namespace}/{name} cannot create pods: {failure.get('message')}")
    await require_pods(cluster, namespace, deployment["spec"]["selector"]["matchLabels"])
    if any(status.get(count, 0) != wanted for count in ("replicas", "updatedReplicas", "readyReplicas")):
        raise NotReady(
            f"{namespace}/{name} is rolling out: {status.get('updatedReplicas', 0)} of {wanted} pods are new"
        )


def is_meant_to_run(pod: Object) -> bool:
    """Return whether the pod should run. Evicted pods and finished hooks stay listed, and say nothing about health."""
    finished = pod.get("status", {}).get("phase") in ("Succeeded", "Failed")
    return not finished and "deletionTimestamp" not in pod["metadata"]


def _problem(pod: Object) -> str:
    status = pod.get("status", {})
    for container in [*status.get("initContainerStatuses", []), *status.get("containerStatuses", [])]:
        if waiting := container.get("state", {}).get("waiting"):
            return f"container {container['name']}: {waiting.get('reason')} {waiting.get('message', '')}".strip()
    if (scheduled := condition(pod, "PodScheduled")).get("status") == "False":
        return str(scheduled.get("message"))
    return "its readiness probe does not pass" if status.get("phase") == "Running" else "it has not started"
