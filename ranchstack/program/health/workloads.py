"""Whether a workload works now. Unlike a readiness check, this lets a rollout or a moving pod take its time."""

from datetime import timedelta

from ranchstack.components.kube import reader
from ranchstack.components.kube.reader import Object, Reader
from ranchstack.components.kube.status import condition, has_lasted
from ranchstack.components.kube.workloads import is_meant_to_run, why_unready

from .symptoms import Symptom, Verdict

WORKLOADS = {"Deployment": reader.DEPLOYMENT, "StatefulSet": reader.STATEFUL_SET, "DaemonSet": reader.DAEMON_SET}
# As long as Kubernetes gives a rollout by default.
GRACE = timedelta(minutes=10)
_STARTING = (None, "ContainerCreating", "PodInitializing")


async def workload_symptom(cluster: Reader, kind: str, live: Object, replicas: int | None) -> Symptom | None:
    """Return what is wrong with `live`. A chart declares no `replicas` for an autoscaler, or to mean one."""
    namespace, name = live["metadata"]["namespace"], live["metadata"]["name"]
    title, status = f"{kind} {namespace}/{name}", live.get("status", {})
    if kind == "DaemonSet":
        wanted, ready = status.get("desiredNumberScheduled", 0), status.get("numberReady", 0)
        total, updated = status.get("currentNumberScheduled", 0), status.get("updatedNumberScheduled", 0)
    else:
        wanted, ready = live["spec"]["replicas"], status.get("readyReplicas", 0)
        total, updated = status.get("replicas", 0), status.get("updatedReplicas", 0)
        declared = 1 if replicas is None else replicas
        # An autoscaler never goes down to 0, and does not start what someone has stopped.
        if wanted < declared and not (wanted and await _is_autoscaled(cluster, kind, live)):
            return Symptom(Verdict.DRIFTED, f"{title} is scaled down to {wanted} of {declared} replicas")
    if wanted == ready == total == updated:
        return None

    fix = f"`kubectl --namespace {namespace} describe {kind.lower()} {name}` shows more."
    pods = await cluster.find(reader.POD, namespace, labels=live["spec"]["selector"].get("matchLabels"))
    if stuck := next(filter(_is_stuck, pods), None):
        return Symptom(Verdict.FAILING, f"{title}: {await why_unready(cluster, stuck)}", fix)
    if failure := condition(live, "ReplicaFailure"):
        return Symptom(Verdict.FAILING, f"{title} cannot create pods: {failure.get('message')}", fix)
    progress = condition(live, "Progressing")
    if progress.get("status") == "False":
        return Symptom(Verdict.FAILING, f"the rollout of {title} has stalled: {progress.get('message')}", fix)
    # Some, such as source-controller, stop the old pod before they start the new one.
    rolling = progress.get("status") == "True" and progress.get("reason") != "NewReplicaSetAvailable"
    if wanted and not ready and not rolling and status.get("observedGeneration") == live["metadata"]["generation"]:
        return Symptom(Verdict.FAILING, f"{title} has no Ready pod", fix)
    return None


async def pods_symptom(cluster: Reader, namespace: str, label: str, value: str) -> Symptom | None:
    """Check pods that came with the cluster, whose owner we do not know."""
    pods = await cluster.find(reader.POD, namespace, labels={label: value})
    fix = f"`kubectl --namespace {namespace} describe pods --selector {label}={value}` shows more."
    if stuck := next(filter(_is_stuck, pods), None):
        return Symptom(Verdict.FAILING, await why_unready(cluster, stuck), fix)
    if not any(is_meant_to_run(pod) and condition(pod, "Ready").get("status") == "True" for pod in pods):
        return Symptom(Verdict.FAILING, f"namespace {namespace} has no Ready pod of {value}", fix)
    return None


async def _is_autoscaled(cluster: Reader, kind: str, live: Object) -> bool:
    scalers = await cluster.find(reader.AUTOSCALER, live["metadata"]["namespace"])
    targets = (scaler["spec"]["scaleTargetRef"] for scaler in scalers)
    return (kind, live["metadata"]["name"]) in ((target["kind"], target["name"]) for target in targets)


def _is_stuck(pod: Object) -> bool:
    ready, status = condition(pod, "Ready"), pod.get("status", {})
    if not is_meant_to_run(pod) or ready.get("status") == "True":
        return False
    containers = [*status.get("initContainerStatuses", []), *status.get("containerStatuses", [])]
    if any(container.get("state", {}).get("waiting", {}).get("reason") not in _STARTING for container in containers):
        return True
    return has_lasted(ready, pod, GRACE)
