"""What Flux 2 last reported of a GitRepository or a Kustomization. Nothing here asks it for a new attempt."""

from ranchstack.components.gitops.apply_check import KUSTOMIZATION
from ranchstack.components.gitops.source_check import GIT_REPOSITORY
from ranchstack.components.kube.reader import Object
from ranchstack.components.kube.status import condition, has_lasted

from .symptoms import Symptom, Verdict
from .workloads import GRACE

FLUX_KINDS = {"GitRepository": GIT_REPOSITORY, "Kustomization": KUSTOMIZATION}
_FLUX_NOUNS = {"GitRepository": "source git", "Kustomization": "kustomization"}
# kustomize-controller sets Ready to False for these at any new commit, and soon tries again.
_TRANSIENT = ("DependencyNotReady", "HealthCheckCanceled")
# So it does while source-controller refetches after a restart. The reason, ArtifactFailed, also covers a wrong path.
_NO_ARTIFACT_YET = "artifact not found, retrying"


def flux_symptom(kind: str, live: Object, declared: Object | None) -> Symptom | None:
    """Return what is wrong with `live`. `declared` is its manifest, or None if the user's repository created it."""
    namespace, name = live["metadata"]["namespace"], live["metadata"]["name"]
    title, subject = f"{kind} {namespace}/{name}", f"{_FLUX_NOUNS[kind]} {name} --namespace {namespace}"
    if live["spec"].get("suspend"):
        if declared is None:
            return Symptom(Verdict.FOREIGN, f"{title} is suspended", f"`flux resume {subject}` resumes it.")
        return None if declared["spec"].get("suspend") else Symptom(Verdict.DRIFTED, f"{title} is suspended")
    if not (failure := _failure(live)):
        return None
    if declared and any(live["spec"].get(key) != declared["spec"].get(key) for key in ("url", "ref", "path")):
        return Symptom(Verdict.DRIFTED, f"{title} was edited by hand, and is not Ready: {failure}")
    fix = f"Correct the repository or the settings, then run `flux reconcile {subject}`."
    return Symptom(Verdict.FOREIGN if declared is None else Verdict.FAILING, f"{title} is not Ready: {failure}", fix)


def _failure(live: Object) -> str | None:
    ready, status = condition(live, "Ready"), live.get("status", {})
    if not ready:
        return "its controller has never reconciled it" if has_lasted(ready, live, GRACE) else None
    # The condition's own generation, because that of the status stays behind for as long as attempts fail.
    if ready["status"] == "True" or ready.get("observedGeneration") != live["metadata"]["generation"]:
        return None
    message = str(ready.get("message", ""))
    if ready["status"] == "False":
        transient = ready.get("reason") in _TRANSIENT or _NO_ARTIFACT_YET in message
        return None if transient and not has_lasted(ready, live, GRACE) else message or str(ready.get("reason"))
    # Every attempt begins by setting Ready to Unknown, and failing health checks keep it so until their timeout.
    last: Object = next(iter(status.get("history") or []), {})
    outcome, revision = last.get("lastReconciledStatus"), last.get("metadata", {}).get("revision")
    if outcome not in (None, "ReconciliationSucceeded") and revision == status.get("lastAttemptedRevision"):
        return f"its last attempt ended in {outcome}, and Flux is trying again"
    return None
