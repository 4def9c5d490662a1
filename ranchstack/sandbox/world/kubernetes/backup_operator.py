"""rancher-backup, for as long as its pod is Ready. It takes each Backup once, and uploads an empty archive."""

import asyncio
import base64
import binascii
import gzip

from ruamel.yaml import YAML

from ..aws.uploads import Folder, UploadFailed, Uploads
from ..documents import Document, dig, timestamp
from .api import NAMESPACES, SECRETS, Kind
from .cluster import Cluster
from .containers import Container, running
from .mirror import Mirror

BACKUPS = Kind("resources.cattle.io/v1", "Backup", "backups")
RESOURCE_SETS = Kind("resources.cattle.io/v1", "ResourceSet", "resourcesets")
_KEY_LENGTHS = {"secretbox": {32}, "aescbc": {16, 24, 32}, "aesgcm": {16, 24, 32}}
_RETRY_SECONDS = 2


class _Failed(Exception):
    """The message is that of the Backup's Reconciling condition."""


class BackupOperator:
    def __init__(self, uploads: Uploads) -> None:
        self._uploads = uploads
        self._retry_at: dict[str, float] = {}

    async def reconcile(self, cluster: Cluster) -> None:
        operator, loop = running("rancher-backup", cluster.started_pods, cluster.mirror), asyncio.get_running_loop()
        if operator is None:
            cluster.mirror.unfollow(BACKUPS, RESOURCE_SETS)
            return
        for kind in (RESOURCE_SETS, BACKUPS):
            cluster.mirror.follow(cluster.api, kind)
        for backup in cluster.mirror.all(BACKUPS):
            uid = backup["metadata"]["uid"]
            if not dig(backup, "status", "lastSnapshotTs") and loop.time() >= self._retry_at.get(uid, 0):
                self._retry_at[uid] = loop.time() + _RETRY_SECONDS
                loop.call_later(_RETRY_SECONDS + 0.1, cluster.mirror.changed.set)
                await cluster.api.set_status(BACKUPS, backup, await self._outcome(backup, operator, cluster))

    async def _outcome(self, backup: Document, operator: Container, cluster: Cluster) -> Document:
        try:
            file_name = await self._take(backup, operator, cluster)
        except _Failed as failure:
            failed = {"type": "Reconciling", "status": "False", "reason": "Error", "message": str(failure)}
            return {"conditions": [failed, {"type": "Ready", "status": "Unknown", "message": "Retrying"}]}
        return {
            "conditions": [{"type": "Ready", "status": "True", "message": "Completed"}],
            "filename": file_name,
            "lastSnapshotTs": timestamp(),
            "observedGeneration": backup["metadata"]["generation"],
            "storageLocation": "S3",
        }

    async def _take(self, backup: Document, operator: Container, cluster: Cluster) -> str:
        spec, namespace = backup["spec"], operator.env["CHART_NAMESPACE"]
        mirror, namespaces = cluster.mirror, (await cluster.api.list(NAMESPACES))["items"]
        cluster_id = next(one["metadata"]["uid"] for one in namespaces if one["metadata"]["name"] == "kube-system")
        file_name = f"{backup['metadata']['name']}-{cluster_id}-{timestamp().replace(':', '-')}.tar.gz"
        if encryption := spec.get("encryptionConfigSecretName"):
            _require_encryption(_secret(mirror, namespace, encryption))
            file_name += ".enc"
        if mirror.get(RESOURCE_SETS, "", spec["resourceSetName"]) is None:
            raise _Failed(f'resourcesets.resources.cattle.io "{spec["resourceSetName"]}" not found')
        default = mirror.data(SECRETS, namespace, operator.env.get("DEFAULT_S3_BACKUP_STORAGE_LOCATION", ""))
        if not (place := dig(spec, "storageLocation", "s3") or default):
            raise _Failed("backup needs to specify S3 details, or configure storage location at the operator level")
        keys = _secret(mirror, place.get("credentialSecretNamespace", ""), place.get("credentialSecretName", ""))
        if not (keys.get("accessKey") and keys.get("secretKey")):
            raise _Failed("malformed secret: accessKey or secretKey was not found in the data field")
        folder = Folder(place["endpoint"], place["bucketName"], place.get("folder", ""), keys["accessKey"])
        try:
            await self._uploads.put(folder, file_name, gzip.compress(b""))
        except UploadFailed as failure:
            raise _Failed(f"failed to upload to s3 bucket [{folder.bucket}]: {failure}") from None
        return file_name


def _secret(mirror: Mirror, namespace: str, name: str) -> dict[str, str]:
    if (data := mirror.data(SECRETS, namespace, name)) is None:
        raise _Failed(f'secrets "{name}" not found')
    return data


def _require_encryption(secret: dict[str, str]) -> None:
    try:
        config = YAML(typ="safe").load(secret["encryption-provider-config.yaml"])
        [(cipher, provider)] = config["resources"][0]["providers"][0].items()
        is_sound = len(base64.b64decode(provider["keys"][0]["secret"])) in _KEY_LENGTHS[cipher]
    except (LookupError, TypeError, binascii.Error):
        is_sound = False
    if not is_sound:
        raise _Failed("error while parsing the encryption provider config")
