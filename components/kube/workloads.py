"""Whether pods are Ready and, if not, which one and why."""

from ..errors import NotReady
from .reader import DEPLOYMENT, POD, Object, Reader
from .status import condition


async def require_pods(cluster: Reader, namespace: str, labels: dict[str, str]) -> None:
    pods = [pod for pod in await cluster.find(POD, namespace, labels=labels) if _is_meant_to_run(pod)]
    if not pods:
        selector = ",".join(f"{key}={value}" for key, value in labels.items())
        raise NotReady(f"namespace {namespace} has no pod with {selector}")
    for pod in pods:
        if condition(pod, "Ready").get("status") != "True":
            name = f"{namespace}/{pod['metadata']['name']}"
            raise NotReady(f"pod {name} is not Ready: {_trouble(pod)}{await cluster.last_warning(pod)}")


async def require_rollout(cluster: Reader, namespace: str, name: str) -> None:
    """Every replica runs the newest template. Ready pods of the version before do not count."""
    deployment = await cluster.get(DEPLOYMENT, namespace, name)
    status, wanted = deployment.get("status", {}), deployment["spec"]["replicas"]
    if status.get("observedGeneration") != deployment["metadata"]["generation"]:
        raise NotReady(f"the rollout of {namespace}/{name} has not begun")
    if failure := condition(deployment, "ReplicaFailure"):
        raise NotReady(f"{namespace}/{name} cannot make pods: {failure.get('message')}")
    await require_pods(cluster, namespace, deployment["spec"]["selector"]["matchLabels"])
    if any(status.get(count, 0) != wanted for count in ("replicas", "updatedReplicas", "readyReplicas")):
        raise NotReady(
            f"{namespace}/{name} is rolling out: {status.get('updatedReplicas', 0)} of {wanted} pods are new"
        )


def _is_meant_to_run(pod: Object) -> bool:
    """Evicted pods and finished hooks stay listed, and say nothing about health."""
    ended = pod.get("status", {}).get("phase") in ("Succeeded", "Failed")
    return not ended and "deletionTimestamp" not in pod["metadata"]


def _trouble(pod: Object) -> str:
    status = pod.get("status", {})
    for container in [*status.get("initContainerStatuses", []), *status.get("containerStatuses", [])]:
        if waiting := container.get("state", {}).get("waiting"):
            return f"container {container['name']}: {waiting.get('reason')} {waiting.get('message', '')}".strip()
    if (scheduled := condition(pod, "PodScheduled")).get("status") == "False":
        return str(scheduled.get("message"))
    return "its readiness probe does not pass" if status.get("phase") == "Running" else "it has not started"
