"""What the bucket holds for each writer, and what its key may do there. Each request uses that writer's key."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from lightkube.generic_resource import create_global_resource
from pulumi import RunError

from ranchstack.components.backups.client import Denied, StoredObject
from ranchstack.components.backups.key_check import KeyCheck
from ranchstack.components.errors import NotReady
from ranchstack.components.kube import reader
from ranchstack.components.rancher.api import RancherApi
from ranchstack.program.layers.backups.outputs import SNAPSHOTS
from ranchstack.program.layers.cluster.outputs import MANAGEMENT
from ranchstack.program.layers.downstream.outputs import DOWNSTREAM
from ranchstack.program.layers.rancher.outputs import RANCHER

Outputs = dict[str, Any]

NAMESPACE = create_global_resource("", "v1", "Namespace", "namespaces")
_PATIENCE_SECONDS = 30


async def listings(outputs: Outputs, writers: list[str]) -> dict[str, dict[str, Any]]:
    """For each writer, its `snapshots`, newest first, or an `error`."""

    async def listing(writer: str) -> dict[str, Any]:
        found = await stored(outputs, writer)
        return {"snapshots": [as_json(one) for one in found]}

    return await for_each(writers, listing)


async def rights(outputs: Outputs, writers: list[str]) -> dict[str, dict[str, Any]]:
    """For each writer, the `refusals` that its key meets, or an `error`."""

    async def tried(writer: str) -> dict[str, Any]:
        return {"refusals": await asyncio.to_thread(key_of(outputs, writer).refusals, folder_of(outputs, writer))}

    return await for_each(writers, tried)


async def metadata(outputs: Outputs, writer: str, name: str) -> dict[str, str]:
    try:
        return await asyncio.to_thread(key_of(outputs, writer).metadata, f"{folder_of(outputs, writer)}/{name}")
    except Denied as denial:
        raise NotReady(f"The key of {writer} cannot read {name} ({denial}). Run `ranchstack backup verify`.") from None


async def births(outputs: Outputs, clusters: list[str]) -> dict[str, str | None]:
    """When each cluster's etcd began, or `None` if nothing answers that could tell."""

    async def birth(name: str) -> str | None:
        with suppress(RunError, TimeoutError, LookupError, ValueError):
            return await asyncio.wait_for(_birth(outputs, name), _PATIENCE_SECONDS)
        return None

    return dict(zip(clusters, await asyncio.gather(*map(birth, clusters)), strict=True))


async def stored(outputs: Outputs, writer: str) -> list[StoredObject]:
    """Newest first."""
    key, folder = key_of(outputs, writer), folder_of(outputs, writer)
    try:
        return await asyncio.to_thread(key.snapshots, folder)
    except Denied as denial:
        raise NotReady(f"its key cannot list {key.bucket} ({denial})") from None


def as_json(snapshot: StoredObject) -> dict[str, Any]:
    return {"name": snapshot.name, "size": snapshot.size, "taken": snapshot.written.isoformat()}


def rancher_api(outputs: Outputs) -> RancherApi:
    return RancherApi.at(*(outputs[RANCHER.keys[field]] for field in ("url", "token", "ca_certificate")))


async def _birth(outputs: Outputs, name: str) -> str:
    from ranchstack.program.config.settings import LOCAL

    if name == LOCAL:
        async with reader.connect(outputs[MANAGEMENT.keys["kubeconfig"]]) as cluster:
            return str((await cluster.get_global(NAMESPACE, "kube-system"))["metadata"]["creationTimestamp"])
    # Not the cluster's record, which may have waited days for its nodes.
    nodes = await rancher_api(outputs).find("nodes", clusterId=outputs[DOWNSTREAM.keys["identifier"]][name])
    return str(min(node["created"] for node in nodes))


async def for_each(writers: list[str], ask: Callable[[str], Awaitable[dict[str, Any]]]) -> dict[str, dict[str, Any]]:
    async def answer(writer: str) -> dict[str, Any]:
        try:
            return await ask(writer)
        except RunError as error:  # one writer's trouble must not hide the others
            return {"error": str(error)}

    return dict(zip(writers, await asyncio.gather(*map(answer, writers)), strict=True))


def key_of(outputs: Outputs, writer: str) -> KeyCheck:
    target = {field: outputs[key][writer] for field, key in SNAPSHOTS.keys.items() if field != "folder"}
    return KeyCheck(ca=target.pop("endpoint_ca"), **target)


def folder_of(outputs: Outputs, writer: str) -> str:
    return str(outputs[SNAPSHOTS.keys["folder"]][writer])
