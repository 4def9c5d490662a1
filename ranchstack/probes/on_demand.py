"""Snapshots out of schedule. Each kind of writer is asked in its own way, and only the bucket's word is taken."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from typing import Any

from lightkube.generic_resource import create_global_resource
from pulumi import RunError
from tenacity import retry, retry_if_exception_type, stop_after_attempt, stop_after_delay, wait_exponential

from ranchstack.components.cluster.rke2.plan import NUMBER_LABEL
from ranchstack.components.downstream import operations
from ranchstack.components.errors import NotReady
from ranchstack.components.kube import reader
from ranchstack.components.kube.status import condition
from ranchstack.components.rancher.api import RancherApi
from ranchstack.components.rancher.backup import names, objects
from ranchstack.program.config.settings import LOCAL, RANCHER_DATA
from ranchstack.program.layers.cluster.outputs import MANAGEMENT
from ranchstack.program.layers.downstream.outputs import DOWNSTREAM, DOWNSTREAM_KINDS

from . import aws
from .snapshots import Outputs, as_json, for_each, rancher_api, stored

# Raises `NotReady` while the writer is at work, and another `RunError` once it has given up.
Progress = Callable[[], Awaitable[object]]

_NODE = create_global_resource("", "v1", "Node", "nodes")
_SAVE = "/usr/local/bin/rke2 etcd-snapshot save"
_AT_ONCE = 10
_PAUSES = wait_exponential(multiplier=0.5, exp_base=1.3, max=10)


async def take(
    outputs: Outputs, writers: list[str], seconds: float, region: str | None, role: str | None
) -> dict[str, dict[str, Any]]:
    """For each writer, its new `snapshot` or an `error`. `region` and `role` lead to our RKE2 servers."""
    turns = asyncio.Semaphore(_AT_ONCE)

    def request(writer: str) -> AbstractAsyncContextManager[Progress]:
        if writer == LOCAL:
            return _on_a_server(outputs[MANAGEMENT.keys["kubeconfig"]], str(region), role)
        if writer == RANCHER_DATA:
            return _by_the_operator(outputs[MANAGEMENT.keys["kubeconfig"]])
        if outputs[DOWNSTREAM_KINDS.name][writer] == "rke1":
            return _of_rke1(rancher_api(outputs), outputs[DOWNSTREAM.keys["identifier"]][writer])
        return _of_rke2(rancher_api(outputs), writer)

    async def taken(writer: str) -> dict[str, Any]:
        async with turns:
            return {"snapshot": await _new_snapshot(outputs, writer, request(writer), seconds)}

    return await for_each(writers, taken)


async def running_versions(outputs: Outputs, clusters: list[str]) -> dict[str, dict[str, Any]]:
    """For each downstream cluster, the `version` that it reports, or an `error`."""

    async def reported(name: str) -> dict[str, Any]:
        cluster = await rancher_api(outputs).get(f"/v3/clusters/{outputs[DOWNSTREAM.keys['identifier']][name]}")
        return {"version": (cluster.get("version") or {}).get("gitVersion")}

    return await for_each(clusters, reported)


async def _new_snapshot(
    outputs: Outputs, writer: str, request: AbstractAsyncContextManager[Progress], seconds: float
) -> dict[str, Any]:
    before = {one.name for one in await stored(outputs, writer)}

    async def arrived() -> dict[str, Any]:
        if new := [one for one in await stored(outputs, writer) if one.name not in before]:
            return as_json(new[0])
        raise NotReady("nothing new is in the bucket")

    @retry(retry=retry_if_exception_type(NotReady), stop=stop_after_delay(seconds), wait=_PAUSES, reraise=True)
    async def finished() -> dict[str, Any]:
        await progress()
        return await arrived()

    async with request as progress:
        try:
            return await finished()
        except RunError as trouble:
            with suppress(NotReady):  # one node's snapshot is a whole one, whatever became of the others
                return await arrived()
            raise RunError(
                f"after {seconds:g} s, {trouble}" if isinstance(trouble, NotReady) else str(trouble)
            ) from None


@asynccontextmanager
async def _of_rke2(api: RancherApi, name: str) -> AsyncIterator[Progress]:
    path = operations.cluster_path(name)

    async def plane_status() -> dict[str, Any] | None:
        """A user who is no administrator may not see it."""
        plane = await api.get_if_shown(f"/v1/rke.cattle.io.rkecontrolplanes/{operations.NAMESPACE}/{name}")
        return None if plane is None else plane.get("status") or {}

    # Rancher's own controllers write the cluster too, and a write based on an older copy is turned away.
    @retry(retry=retry_if_exception_type(NotReady), stop=stop_after_attempt(4), wait=_PAUSES, reraise=True)
    async def ask() -> int:
        cluster, status = await api.get(path), await plane_status()
        config = cluster["spec"]["rkeConfig"]
        unfinished = (status or {}).get("etcdSnapshotRestorePhase") not in ("Finished", "Failed")
        if config.get("etcdSnapshotRestore") and unfinished and not operations.is_at_rest(cluster):
            raise RunError("Rancher is restoring it. Wait until it is active")
        used = (int((one.get("etcdSnapshotCreate") or {}).get("generation", 0)) for one in (config, status or {}))
        generation = max(used) + 1
        config["etcdSnapshotCreate"] = {"generation": generation}
        await api.send("PUT", path, cluster)
        return generation

    async def progress() -> None:
        if (status := await plane_status()) is None:
            return
        if (status.get("etcdSnapshotCreate") or {}).get("generation", 0) < asked:
            raise NotReady("Rancher has not begun it. See whether the cluster's etcd nodes are connected")
        if (phase := status.get("etcdSnapshotCreatePhase")) == "Failed":
            cure = "Run `ranchstack backup verify`, and see `journalctl -u rancher-system-agent` on an etcd node"
            raise RunError(f"Rancher reports that the snapshot failed. {cure}")
        if phase != "Finished":
            raise NotReady(f"Rancher's snapshot is in its phase {phase}")

    asked = await ask()
    yield progress


@asynccontextmanager
async def _of_rke1(api: RancherApi, cluster_id: str) -> AsyncIterator[Progress]:
    made = await api.send("POST", f"/v3/clusters/{cluster_id}?action=backupEtcd", {})

    async def progress() -> None:
        backup = await api.get(f"/v3/etcdbackups/{cluster_id}:{made['metadata']['name']}")
        completed = condition(backup, "Completed")
        if completed.get("status") == "False":
            raise RunError(f"Rancher reports that the snapshot failed: {completed.get('message')}")
        if completed.get("status") != "True":
            raise NotReady("Rancher has not completed the snapshot")

    yield progress


@asynccontextmanager
async def _by_the_operator(kubeconfig: str) -> AsyncIterator[Progress]:
    name = f"rancher-on-demand-{secrets.token_hex(3)}"
    async with reader.connect(kubeconfig) as cluster:
        scheduled = (await cluster.get_global(objects.BACKUP, names.SCHEDULE))["spec"]
        spec = {key: value for key, value in scheduled.items() if key not in ("schedule", "retentionCount")}
        await cluster.create_global(objects.BACKUP, {"metadata": {"name": name}, "spec": spec})
        try:
            yield lambda: objects.require_backup(cluster, name)
        finally:
            with suppress(NotReady):  # its file stays, and one that fails would be tried for ever
                await cluster.delete_global(objects.BACKUP, name)


@asynccontextmanager
async def _on_a_server(kubeconfig: str, region: str, role: str | None) -> AsyncIterator[Progress]:
    """RKE2 takes the bucket and its key from the Secret that the schedule uses, so the command holds no secret."""
    from botocore.exceptions import BotoCoreError, ClientError

    async with reader.connect(kubeconfig) as cluster:
        nodes = await cluster.find_global(_NODE, labels={NUMBER_LABEL: None})
    ready = [node["metadata"]["name"] for node in nodes if condition(node, "Ready").get("status") == "True"]
    if not ready:
        raise RunError("no server is Ready")
    server, command = ready[0], {"DocumentName": "AWS-RunShellScript", "Parameters": {"commands": [_SAVE]}}
    try:
        ssm = await asyncio.to_thread(aws.client, "ssm", region, role)
        sent = await asyncio.to_thread(ssm.send_command, InstanceIds=[server], Comment="ranchstack backup", **command)
    except (BotoCoreError, ClientError) as error:
        cure = "It takes credentials with ssm:SendCommand for the cluster's account, and the server's SSM agent"
        raise RunError(f"Systems Manager cannot run a command on {server}: {error}. {cure}") from None

    async def progress() -> None:
        asked = {"CommandId": sent["Command"]["CommandId"], "InstanceId": server}
        try:
            run = await asyncio.to_thread(ssm.get_command_invocation, **asked)
        except (BotoCoreError, ClientError) as error:
            if "AccessDenied" in str(error):  # then the bucket alone must tell
                return
            raise NotReady(f"Systems Manager does not show the command: {error}") from None
        if run["Status"] in ("Pending", "InProgress", "Delayed"):
            raise NotReady(f"the command on {server} is {run['Status']}")
        if run["Status"] != "Success":
            complaint = " ".join(run.get("StandardErrorContent", "").splitlines()[-3:]) or run["StatusDetails"]
            raise RunError(f"`{_SAVE}` failed on {server}: {complaint}")

    yield progress
