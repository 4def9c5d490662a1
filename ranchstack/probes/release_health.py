"""Whether what we installed in a cluster is there and works. Helm's record says what each release should hold."""

from collections.abc import AsyncIterator

from lightkube.generic_resource import create_global_resource

from ranchstack.components.kube.manifest import deployed_release, objects_in
from ranchstack.components.kube.reader import NotFound, Object, Reader
from ranchstack.components.kube.status import condition
from ranchstack.components.rancher.backup.objects import BACKUP
from ranchstack.program.health import Installed, Symptom, Verdict

from .flux_health import FLUX_KINDS, flux_symptom
from .workload_health import WORKLOADS, workload_symptom

RESTORE = create_global_resource("resources.cattle.io", "v1", "Restore", "restores")
_KINDS = WORKLOADS | FLUX_KINDS


async def installed_symptoms(cluster: Reader, installed: list[Installed]) -> AsyncIterator[Symptom | None]:
    # By kind and namespace, each of which takes one request, and then by name.
    declared: dict[tuple[str, str], dict[str, Object]] = {}
    for kind, namespace, name, replicas in installed:
        if kind == "Backup":
            yield await _schedule_symptom(cluster, name)
        elif kind == "Deployment":
            declared.setdefault((kind, namespace), {})[name] = {"spec": {"replicas": replicas}}
        elif release := await deployed_release(cluster, namespace, name):
            for one in objects_in(release.get("manifest", ""), _KINDS):
                place = one["kind"], one["metadata"].get("namespace") or namespace
                declared.setdefault(place, {})[one["metadata"]["name"]] = one
        else:
            yield Symptom(Verdict.DRIFTED, f"the Helm release {namespace}/{name} is not installed")
    for (kind, namespace), objects in declared.items():
        async for symptom in _compared(cluster, kind, namespace, objects):
            yield symptom


async def rancher_symptoms(cluster: Reader, installed: list[Installed]) -> AsyncIterator[Symptom | None]:
    """A Restore stops Rancher while it works, and to start it again meanwhile would spoil the restore."""
    async for symptom in installed_symptoms(cluster, installed):
        if symptom and symptom.verdict is Verdict.DRIFTED and (name := await _unfinished_restore(cluster)):
            fix = f"Wait for it: `kubectl describe restore {name}` shows its progress."
            yield Symptom(Verdict.FAILING, f"{symptom.message}, and Restore {name} has not finished", fix)
        else:
            yield symptom


async def _unfinished_restore(cluster: Reader) -> str | None:
    try:
        restores = await cluster.find_global(RESTORE)
    except NotFound:  # the operator is not installed
        return None
    unfinished = (one for one in restores if not one.get("status", {}).get("restoreCompletionTs"))
    return next((one["metadata"]["name"] for one in unfinished), None)


async def _compared(
    cluster: Reader, kind: str, namespace: str, declared: dict[str, Object]
) -> AsyncIterator[Symptom | None]:
    try:
        listed = await cluster.find(_KINDS[kind], namespace)
    except NotFound:  # its CRD has gone too
        listed = []
    live = {one["metadata"]["name"]: one for one in listed if "deletionTimestamp" not in one["metadata"]}
    for name, wanted in declared.items():
        if name not in live:
            yield Symptom(Verdict.DRIFTED, f"{kind} {namespace}/{name} is missing")
        elif kind in WORKLOADS:
            yield await workload_symptom(cluster, kind, live[name], wanted["spec"].get("replicas"))
        else:
            yield flux_symptom(kind, live[name], wanted)
    for name in sorted(live.keys() - declared.keys()) if kind in FLUX_KINDS else []:
        yield flux_symptom(kind, live[name], None)


async def _schedule_symptom(cluster: Reader, name: str) -> Symptom | None:
    try:
        backup = await cluster.get_global(BACKUP, name)
    except NotFound:
        return Symptom(Verdict.DRIFTED, f"Backup {name} is missing, so Rancher's data is not backed up")
    # The operator keeps this condition only while its newest attempt fails.
    if failure := condition(backup, "Reconciling").get("message"):
        return Symptom(Verdict.FAILING, f"Backup {name} fails: {failure}", "`ranchstack backup verify` tries its key.")
    return None
