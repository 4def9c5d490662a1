"""Simulates an RKE1 cluster's snapshots. Rancher keeps a record of each, and uploads with the cluster's S3 key."""

import asyncio

from ..aws.uploads import Folder, UploadFailed, Uploads
from ..documents import Document, dig, random_name, timestamp
from .collection import Caller, Collection
from .errors import RancherError
from .rke1_config import CONFIG, s3_of


class EtcdBackups(Collection):
    schema = "etcdBackup"

    def __init__(self, uploads: Uploads) -> None:
        super().__init__()
        self._uploads = uploads
        self._work: set[asyncio.Task[None]] = set()

    def take(self, cluster: Document, body: Document, caller: Caller) -> Document:
        """Run the action `backupEtcd`. Unlike the rest of this API, it responds with the Kubernetes object."""
        if CONFIG not in cluster:
            raise RancherError(422, "Invalid action: backupEtcd")
        s3 = s3_of(cluster)
        name = f"{cluster['id']}-m{'s' if s3 else 'l'}-{random_name()}"
        file = f"{name}_{timestamp()}.zip"
        if dig(cluster, CONFIG, "services", "etcd", "backupConfig", "safeTimestamp"):
            file = file.replace(":", "-")
        place = [f"https://{s3['endpoint']}", s3["bucketName"], s3.get("folder")] if s3 else []
        fields = {"clusterId": cluster["id"], "name": name, "filename": "/".join(filter(None, [*place, file]))}
        record = self.add(f"{cluster['id']}:{name}", {**fields, "manual": True})
        _complete(record, {"status": "Unknown"})
        self._work.add(task := asyncio.create_task(self._save(record, s3, file)))
        task.add_done_callback(self._work.discard)
        return {"metadata": {"namespace": cluster["id"], "name": name}, "spec": {"clusterId": cluster["id"]}}

    async def _save(self, record: Document, s3: Document, file: str) -> None:
        try:
            if s3:
                folder = Folder(s3["endpoint"], s3["bucketName"], s3.get("folder", ""), s3.get("accessKey", ""))
                await self._uploads.put(folder, file, b"The sandbox runs no etcd here.\n")
        except UploadFailed as error:
            _complete(record, {"status": "False", "message": f"failed to upload snapshot: {error}"})
        else:
            _complete(record, {"status": "True"})


def _complete(record: Document, outcome: Document) -> None:
    record["state"] = {"True": "active", "False": "failed", "Unknown": "activating"}[outcome["status"]]
    record["status"] = {"conditions": [{"type": "Created", "status": "True"}, {"type": "Completed", **outcome}]}
