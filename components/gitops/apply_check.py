"""Checks that Flux applies what it has fetched and, if not, whether a person must change the repository."""

from datetime import UTC, datetime

from lightkube.generic_resource import create_namespaced_resource

from ..errors import NotReady
from ..kube.reader import DEPLOYMENT, Object, Reader
from ..kube.status import condition
from .source_check import REQUESTED_AT, SYNC, ContentNeeded

KUSTOMIZATION = create_namespaced_resource("kustomize.toolkit.fluxcd.io", "v1", "Kustomization", "kustomizations")
# The reason ArtifactFailed also covers a download that Flux will simply try again.
_NO_PATH = "kustomization path not found"
_REJECTED = ("BuildFailed", "ReconciliationFailed")


class StillApplying(NotReady):
    """Flux has found no problem in the repository, and has not finished applying it."""


class ApplyCheck:
    def __init__(self, cluster: Reader, namespace: str) -> None:
        self._cluster, self._namespace = cluster, namespace
        self._request = datetime.now(UTC).isoformat()

    async def require_apply(self) -> None:
        """Pass once the manifests are applied. How long the applications take to start is not our concern."""
        kustomization = await _active_kustomization(self._cluster, self._namespace)
        if kustomization is None:
            return
        if kustomization["metadata"].get("annotations", {}).get(REQUESTED_AT) != self._request:
            # After a failure Flux waits a whole interval, so ask for a new attempt and check only that one.
            await self._cluster.annotate(KUSTOMIZATION, self._namespace, SYNC, {REQUESTED_AT: self._request})
        if _checks_health(kustomization):
            return
        if kustomization.get("status", {}).get("lastHandledReconcileAt") != self._request:
            raise StillApplying("kustomize-controller has not finished an attempt")
        ready = condition(kustomization, "Ready")
        message, path = ready.get("message", ""), kustomization["spec"].get("path") or "./"
        if ready.get("status") == "True" or ready.get("reason") == "HealthCheckFailed":
            return
        if _NO_PATH in message:
            raise ContentNeeded(f"Flux finds no folder {path} in its repository. Push one, or correct flux.path")
        if ready.get("reason") in _REJECTED:
            raise ContentNeeded(f"Flux cannot apply the folder {path} of its repository ({message}). Remove the cause")
        raise StillApplying(message)


async def _active_kustomization(cluster: Reader, namespace: str) -> Object | None:
    """Return the Kustomization, unless chart values leave out it or its controller, or a person has suspended it."""
    if not await cluster.find(DEPLOYMENT, namespace, fields={"metadata.name": "kustomize-controller"}):
        return None
    found = await cluster.find(KUSTOMIZATION, namespace, fields={"metadata.name": SYNC})
    return next((one for one in found if not one["spec"].get("suspend")), None)


def _checks_health(kustomization: Object) -> bool:
    """Return whether Flux is running its health checks, which start after it has applied everything."""
    healthy = condition(kustomization, "Healthy")
    is_current = healthy.get("observedGeneration") == kustomization["metadata"]["generation"]
    return is_current and healthy.get("status") == condition(kustomization, "Ready").get("status") == "Unknown"
