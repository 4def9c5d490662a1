"""Comparing the objects of Helm releases with Helm's own record of them, and putting them back."""

import asyncio
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from tenacity import AsyncRetrying, retry_if_exception, stop_after_delay, wait_exponential

from ranchstack.components.errors import NotReady
from ranchstack.components.kube import reader
from ranchstack.components.kube.manifest import objects_in, release_in, revision_of
from ranchstack.components.kube.workloads import require_newest_pods
from ranchstack.components.rancher.backup.names import API_VERSION

from .calls import probe
from .health import rancher_answers
from .object_api import ObjectApi, Rejected, connect
from .object_comparison import REPLICAS, Object, Path, differing, expected, restored, value_at, widened
from .release_types import Compared, DriftedObject, NotCompared, Place

T = TypeVar("T")

_RETRY_SECONDS = 60
# These run to their end and may then be cleaned up. Creating one again would repeat its work.
_RUN_ONCE = ("Job", "Pod")
_CONFLICT, _INVALID = 409, 422


@dataclass(frozen=True)
class _Drift:
    collection: str | None
    live: Object | None
    """It is None if the object is missing."""
    repaired: Object | None = None
    paths: Collection[Path] = ()


@probe("comparing the Helm releases with their objects", waits=_RETRY_SECONDS)
async def compare(releases: list[Place]) -> list[Compared | NotCompared]:
    """Find the objects of each release that differ from its manifest. Nothing is written."""

    async def report(place: Place) -> Compared | NotCompared:
        try:
            async with connect(place.kubeconfig) as api:
                revision, version, objects = await _declared(api, place)
                looks = (partial(_drift, api, one, place.namespace) for one in objects)
                drifts = await asyncio.gather(*(_retried(look, _RETRY_SECONDS, _is_conflict) for look in looks))
                if any(drifts):
                    await _require_no_restore(api, place)
        except (NotReady, ValueError, OSError) as error:
            return NotCompared(str(error), isinstance(error, reader.KubeconfigRefused))
        found = [_described(one, drift, place) for one, drift in zip(objects, drifts, strict=True) if drift]
        return Compared(revision, version, found)

    return await asyncio.gather(*map(report, releases))


@probe("repairing a Helm release's objects", waits=_RETRY_SECONDS)
async def repair(release: Place, revision: int | None, objects: list[str]) -> dict[str, str]:
    """Put back the `objects` that `compare` named, in Helm's order. Return the reason for each that failed."""
    failures: dict[str, str] = {}
    async with connect(release.kubeconfig) as api:
        newest, _, declared = await _declared(api, release)
        if newest != revision:
            raise NotReady("the release was upgraded after it had been compared")
        await _require_no_restore(api, release)
        left = {key: one for one in declared if (key := _key(one)) in objects}

        async def put_back_the_rest() -> None:
            """Work in rounds, because one object's deletion may end only once a later one, its controller, is back."""
            for key, one in list(left.items()):
                try:
                    await _put_back(api, one, release)
                    failures.pop(key, None)
                except NotReady as error:
                    # The server's message can quote the object.
                    quotes_secret = one["kind"] == "Secret" and isinstance(error, Rejected)
                    failures[key] = "the Kubernetes API rejects it" if quotes_secret else str(error)
                    if _is_transient(error):
                        continue
                del left[key]
            if left:
                raise NotReady

        with suppress(NotReady):
            await _retried(put_back_the_rest, _RETRY_SECONDS)
    return failures


@probe("waiting for the repaired Deployments", waits="seconds")
async def await_rollouts(kubeconfig: str, deployments: list[tuple[str, str]], seconds: float) -> None:
    """Wait until each of the Deployments, given by namespace and name, runs its newest template."""

    async def require_rollout(cluster: reader.Reader, namespace: str, name: str) -> None:
        deployment = await cluster.get(reader.DEPLOYMENT, namespace, name)
        if deployment["spec"]["replicas"]:  # a manifest may ask for none
            await require_newest_pods(cluster, deployment)

    async with reader.connect(kubeconfig) as cluster:
        await asyncio.gather(*(_retried(partial(require_rollout, cluster, *one), seconds) for one in deployments))


@probe("waiting for Rancher", waits="seconds")
async def await_rancher(url: str, ca: str, seconds: float) -> None:
    async def require_answer() -> None:
        if not await rancher_answers(url, ca):
            raise NotReady(f"{url} still does not answer")

    await _retried(require_answer, seconds)


async def _declared(api: ObjectApi, place: Place) -> tuple[int | None, str | None, list[Object]]:
    """Return the newest revision, its chart's version and its objects. An uninstalled release has none."""
    selector = f"owner=helm,name={place.name},status!=superseded"
    records = await api.items(f"/api/v1/namespaces/{place.namespace}/secrets", selector)
    if not records:
        return None, None, []
    newest = max(records, key=revision_of)
    # After half an upgrade neither manifest is right: the old would downgrade, and the new would skip its hooks.
    if (status := newest["metadata"]["labels"]["status"]) != "deployed":
        fix = "`ranchstack recover`, then `up`" if status.startswith("pending") else "`up`"
        raise NotReady(f"its newest revision has the status {status}. Run {fix}")
    release = release_in(newest)
    objects = [one for one in objects_in(release.get("manifest", "")) if one["kind"] not in _RUN_ONCE]
    return revision_of(newest), release["chart"]["metadata"]["version"], objects


async def _require_no_restore(api: ObjectApi, place: Place) -> None:
    """Refuse to start Rancher during a Restore, for which rancher-backup stops it. It would run on half its data."""
    kind = {"apiVersion": API_VERSION, "kind": "Restore", "metadata": {}}
    collection = await api.collection(kind, "") if place.name == "rancher" else None
    for restore in await api.items(collection) if collection else []:
        if not restore.get("status", {}).get("restoreCompletionTs"):
            raise NotReady(
                f"Restore {restore['metadata']['name']} has not finished, and Rancher must stay stopped until it has. "
                "Wait for it, or delete it if it has failed permanently"
            )


async def _drift(api: ObjectApi, declared: Object, namespace: str) -> _Drift | None:
    if not (collection := await api.collection(declared, namespace)):
        return None if await api.has_dropped_version(declared) else _Drift(None, None)
    live = await api.get(collection, declared["metadata"]["name"])
    if live is None or "deletionTimestamp" in live["metadata"]:
        return _Drift(collection, None)
    wanted = expected(declared, live)
    paths = list(differing(wanted, live))
    # An autoscaler never starts a workload that someone has scaled to 0.
    if REPLICAS in paths and value_at(live, REPLICAS) and await _is_autoscaled(api, live):
        paths.remove(REPLICAS)
    if not paths:
        return None
    repaired, paths = await _dry_run(api, collection, live, wanted, paths)
    return _Drift(collection, live, repaired, paths) if paths else None


async def _dry_run(
    api: ObjectApi, collection: str, live: Object, wanted: Object, paths: list[Path]
) -> tuple[Object, list[Path]]:
    """Return the repaired object, and the paths that storing it would change.

    A dry run shows what the server would only undo: defaults, dropped fields, and the edits of admission webhooks.
    Where it gives no verdict, as for a role that may only read, every difference counts.
    """
    for attempt in (paths, widened(live, paths)):
        repaired = restored(live, wanted, attempt)
        try:
            stored = await api.update(collection, repaired, dry_run=True)
        except Rejected as error:
            if error.status == _CONFLICT:
                raise
            if error.status == _INVALID:
                continue
            break
        return repaired, [path for path in attempt if value_at(stored, path) != value_at(live, path)]
    return restored(live, wanted, paths), paths


async def _is_autoscaled(api: ObjectApi, workload: Object) -> bool:
    metadata = workload["metadata"]
    scalers = await api.items(f"/apis/autoscaling/v2/namespaces/{metadata['namespace']}/horizontalpodautoscalers")
    targets = (scaler["spec"]["scaleTargetRef"] for scaler in scalers)
    return any((target["kind"], target["name"]) == (workload["kind"], metadata["name"]) for target in targets)


async def _put_back(api: ObjectApi, declared: Object, place: Place) -> None:
    if not (drift := await _drift(api, declared, place.namespace)):
        return
    if not drift.collection:
        api.forget_kinds()  # its definition may have been put back a moment ago
        raise NotReady(f"the cluster has no kind {declared['kind']} in {declared['apiVersion']}")
    if drift.repaired:
        await api.update(drift.collection, drift.repaired)
        return
    # Helm refuses to take over an object that lacks these.
    metadata = declared["metadata"]
    owner = {"meta.helm.sh/release-name": place.name, "meta.helm.sh/release-namespace": place.namespace}
    labels = (metadata.get("labels") or {}) | {"app.kubernetes.io/managed-by": "Helm"}
    marked = metadata | {"labels": labels, "annotations": (metadata.get("annotations") or {}) | owner}
    await api.create(drift.collection, declared | {"metadata": marked})


def _is_conflict(error: BaseException) -> bool:
    """A controller may write an object's status between our read and our dry run."""
    return isinstance(error, Rejected) and error.status == _CONFLICT


def _is_transient(error: NotReady) -> bool:
    """A conflict ends once a deletion has finished, and a webhook answers again once its pod has started."""
    if isinstance(error, Rejected):
        return error.status in (404, _CONFLICT, 429) or error.status >= 500
    return not isinstance(error, reader.KubeconfigRefused)


async def _retried(
    attempt: Callable[[], Awaitable[T]],
    seconds: float,
    is_transient: Callable[[BaseException], bool] = lambda error: isinstance(error, NotReady),
) -> T:
    wait, stop = wait_exponential(multiplier=0.25, exp_base=1.3, max=5), stop_after_delay(seconds)
    retrying = AsyncRetrying(retry=retry_if_exception(is_transient), wait=wait, stop=stop, reraise=True)
    result: T = await retrying(attempt)
    return result


def _key(declared: Object) -> str:
    """Return a name that is unique within the release."""
    metadata = declared["metadata"]
    return "/".join([declared["apiVersion"], declared["kind"], metadata.get("namespace") or "", metadata["name"]])


def _described(declared: Object, drift: _Drift, place: Place) -> DriftedObject:
    namespaced = drift.collection is None or "/namespaces/" in drift.collection
    return DriftedObject(
        key=_key(declared),
        api_version=declared["apiVersion"],
        kind=declared["kind"],
        namespace=(declared["metadata"].get("namespace") or place.namespace) if namespaced else None,
        name=declared["metadata"]["name"],
        missing=drift.live is None,
        changes=[(path, value_at(drift.live, path), value_at(drift.repaired, path)) for path in drift.paths],
    )
