"""Tries a new deploy key from inside the cluster, beside a Flux that goes on with the old one."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from lightkube import ApiError
from tenacity import AsyncRetrying, retry_if_exception_type, stop_after_delay, wait_exponential

from ranchstack.components.errors import NotReady
from ranchstack.components.gitops.source_check import (
    GIT_REPOSITORY,
    SYNC,
    AccessRefused,
    ContentNeeded,
    SourceCheck,
    denies_access,
)
from ranchstack.components.gitops.v1 import checks, trial
from ranchstack.components.kube.client import Client
from ranchstack.components.kube.reader import POD, SECRET, Kind, Object, Reader
from ranchstack.components.kube.workloads import RemovedByHand

_AT_ONCE = 8
_TRIAL = "ranchstack-key-trial"
_LABELS = {"app.kubernetes.io/name": _TRIAL}


async def unproved(keys: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
    """For each key that did not work: the `reason`, and whether it was the git host that `refused`."""
    turns = asyncio.Semaphore(_AT_ONCE)

    async def verdict(asked: dict[str, Any]) -> dict[str, Any] | None:
        async with turns:
            try:
                await _try(**asked)
            except ContentNeeded:  # the host says so only to a key that it accepts
                return None
            except AccessRefused as refusal:
                return {"reason": refusal.answer, "refused": True}
            except trial.GitFailed as failure:
                return {"reason": str(failure), "refused": denies_access(str(failure))}
            except (NotReady, RemovedByHand, ApiError) as error:
                return {"reason": str(error), "refused": False}
        return None

    found = await asyncio.gather(*map(verdict, keys.values()))
    return {name: one for name, one in zip(keys, found, strict=True) if one}


async def _try(
    kubeconfig: str, namespace: str, generation: int, identity: str, known_hosts: str, seconds: float
) -> None:
    client = Client(kubeconfig)
    cluster, name = Reader(client), f"{_TRIAL}-{secrets.token_hex(3)}"
    kind = POD if generation == 1 else GIT_REPOSITORY

    async def create(of: Kind, **fields: Any) -> None:
        await client.create(of(metadata={"name": name, "namespace": namespace, "labels": _LABELS}, **fields))

    check: Callable[[], Awaitable[None]]
    try:
        if generation == 1:
            spec = trial.pod_spec((await checks.deployments(cluster, namespace, checks.FLUX))[0], name, seconds)
            check = lambda: trial.require_success(cluster, namespace, name)  # noqa: E731
        else:
            spec = _second_source(await cluster.get(GIT_REPOSITORY, namespace, SYNC), name)
            check = SourceCheck(cluster, namespace, name, "").require_fetch
        await create(SECRET, stringData={"identity": identity, "known_hosts": known_hosts})
        await create(kind, spec=spec)
        async for attempt in AsyncRetrying(
            retry=retry_if_exception_type(NotReady),
            wait=wait_exponential(multiplier=0.25, max=5),
            stop=stop_after_delay(seconds),
            reraise=True,
        ):
            with attempt:
                await check()
    finally:
        with suppress(NotReady):  # by label, so that the next trial clears up after this one
            for left in (kind, SECRET):
                for found in await cluster.find(left, namespace, labels=_LABELS):
                    await cluster.delete(left, namespace, found["metadata"]["name"])
        await client.close()


def _second_source(source: Object, secret: str) -> Object:
    """No Kustomization names it, so nothing that it fetches is applied."""
    return {**source["spec"], "secretRef": {"name": secret}, "suspend": False}
