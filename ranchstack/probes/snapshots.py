"""Lists each backup source's snapshots and tests its permissions. Every request uses that source's own key."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import datetime
from typing import TypeVar

from pulumi import RunError

from ranchstack.components.backups.client import Denied, StoredObject
from ranchstack.components.errors import NotReady
from ranchstack.components.kube import reader
from ranchstack.program.layers.backups.access import key_of
from ranchstack.program.layers.backups.outputs import FOLDERS
from ranchstack.program.layers.cluster.outputs import KUBECONFIG
from ranchstack.program.layers.downstream.outputs import CLUSTER_IDS
from ranchstack.program.layers.rancher.api import rancher_api
from ranchstack.program.outputs import Outputs

from .backup_types import Failed
from .calls import probe

T = TypeVar("T")

_CREATION_TIME_TIMEOUT_SECONDS = 30


@probe("listing the snapshots")
async def listings(outputs: Outputs, sources: list[str]) -> dict[str, list[StoredObject] | Failed]:
    """Return each backup source's snapshots, newest first."""
    return await for_each(sources, lambda source: list_snapshots(outputs, source))


@probe("testing the permissions of the backup keys")
async def permissions(outputs: Outputs, sources: list[str]) -> dict[str, dict[str, str | None] | Failed]:
    """Return, for each backup source and each operation that was tried, S3's error code or None."""

    async def tested(source: str) -> dict[str, str | None]:
        return await asyncio.to_thread(key_of(outputs, source).refusals, folder_of(outputs, source))

    return await for_each(sources, tested)


@probe("reading the snapshot's metadata")
async def required_token_hash(outputs: Outputs, source: str, name: str) -> str | None:
    """Return the hash of the server token that a snapshot needs, if RKE2 recorded it."""
    try:
        metadata = await asyncio.to_thread(key_of(outputs, source).metadata, f"{folder_of(outputs, source)}/{name}")
    except Denied as denial:
        raise unreadable(source, name, denial) from None
    return metadata.get("rke2-token-hash")


@probe("asking when the clusters were created")
async def creation_times(outputs: Outputs, clusters: list[str]) -> dict[str, datetime | None]:
    """Return when each cluster's etcd first started, or None if that cannot be read."""

    async def created(name: str) -> datetime | None:
        with suppress(RunError, TimeoutError, LookupError, ValueError):
            timestamp = await asyncio.wait_for(_creation_timestamp(outputs, name), _CREATION_TIME_TIMEOUT_SECONDS)
            return datetime.fromisoformat(timestamp)
        return None

    return dict(zip(clusters, await asyncio.gather(*map(created, clusters)), strict=True))


async def list_snapshots(outputs: Outputs, source: str) -> list[StoredObject]:
    """Return one backup source's snapshots, newest first."""
    key, folder = key_of(outputs, source), folder_of(outputs, source)
    try:
        return await asyncio.to_thread(key.snapshots, folder)
    except Denied as denial:
        raise NotReady(f"its key cannot list {key.bucket} ({denial})") from None


def unreadable(source: str, name: str, denial: Denied) -> NotReady:
    return NotReady(f"The key of {source} cannot read {name} ({denial}). Run `ranchstack backup verify`.")


async def _creation_timestamp(outputs: Outputs, name: str) -> str:
    from ranchstack.program.config.settings import LOCAL

    if name == LOCAL:
        async with reader.connect(KUBECONFIG.of(outputs)) as cluster:
            return str((await cluster.get_global(reader.NAMESPACE, "kube-system"))["metadata"]["creationTimestamp"])
    # The cluster object is no guide, because it may have waited days for its nodes.
    nodes = await rancher_api(outputs).find("nodes", clusterId=CLUSTER_IDS.of(outputs)[name])
    return str(min(node["created"] for node in nodes))


async def for_each(sources: list[str], request: Callable[[str], Awaitable[T]]) -> dict[str, T | Failed]:
    """Run `request` for all backup sources at once."""

    async def result(source: str) -> T | Failed:
        try:
            return await request(source)
        except RunError as error:
            return Failed(str(error))

    return dict(zip(sources, await asyncio.gather(*map(result, sources)), strict=True))


def folder_of(outputs: Outputs, source: str) -> str:
    return FOLDERS.of(outputs)[source]
