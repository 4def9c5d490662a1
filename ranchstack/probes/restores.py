"""What the servers hold that a restore's steps must name."""

from contextlib import suppress
from operator import not_
from typing import Any

from tenacity import retry, retry_if_result, stop_after_delay, wait_fixed

from ranchstack.components.downstream import operations, records
from ranchstack.components.server_tokens.names import token_hash
from ranchstack.components.server_tokens.rancher import TokenWithheld, cluster_tokens
from ranchstack.program.layers.downstream.outputs import DOWNSTREAM

from .snapshots import Outputs, rancher_api


async def of_rke2(outputs: Outputs, cluster: str, snapshot: str, wait_seconds: float) -> dict[str, Any]:
    """Returns Rancher's `record` of the snapshot, the last restore's `generation`, and the hashes of the tokens."""
    api, tokens = rancher_api(outputs), None

    @retry(
        retry=retry_if_result(not_),
        stop=stop_after_delay(wait_seconds),
        wait=wait_fixed(2),
        retry_error_callback=lambda _: None,
    )
    async def find_record() -> str | None:
        found = await records.snapshots(api, cluster)
        return next((one["metadata"]["name"] for one in found if _is_record(one, cluster, snapshot)), None)

    record = await find_record()
    with suppress(TokenWithheld):
        tokens = await cluster_tokens(api, cluster)
    last = (await api.get(operations.cluster_path(cluster)))["spec"]["rkeConfig"].get("etcdSnapshotRestore") or {}
    hashes = {"token": tokens and token_hash(tokens.server), "agentToken": tokens and token_hash(tokens.agent)}
    return {"record": record, "generation": last.get("generation", 0), **hashes}


async def of_rke1(outputs: Outputs, cluster: str, snapshot: str) -> str | None:
    """The id of Rancher's record of the snapshot, whose file name is a URL."""
    backups = await rancher_api(outputs).find("etcdbackups", clusterId=outputs[DOWNSTREAM.keys["identifier"]][cluster])
    return next((one["id"] for one in backups if one.get("filename", "").rpartition("/")[2] == snapshot), None)


def _is_record(record: dict[str, Any], cluster: str, snapshot: str) -> bool:
    """Each snapshot has a second record, for its copy on the node's disk."""
    file, owner = record.get("snapshotFile") or {}, (record.get("spec") or {}).get("clusterName")
    is_ours = (record["metadata"]["namespace"], owner) == (operations.NAMESPACE, cluster)
    return is_ours and file.get("name") == snapshot and bool(file.get("s3"))
