"""Gives the stand-ins for nodes and operators access to the bucket, with the permissions of their key."""

import asyncio
import hashlib
import posixpath
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..documents import dig
from ..scenario import Scenario
from .gateway import AWS_HOSTS, AwsGateway
from .identities import key_policies
from .permissions import is_allowed

_NO_DATA = b"The sandbox runs no etcd here.\n"


class UploadFailed(Exception):
    """The service refused a request. The message is the service's."""


@dataclass(frozen=True)
class Folder:
    endpoint: str
    bucket: str
    name: str
    access_key: str

    def key(self, name: str) -> str:
        return posixpath.join(self.name, name)


class Uploads:
    def __init__(self, scenario: Scenario, aws: AwsGateway) -> None:
        self._scenario, self._aws = scenario, aws
        self._buckets_with_snapshots: set[str] = set()

    async def put(self, folder: Folder, name: str, body: bytes, metadata: Mapping[str, str] | None = None) -> None:
        asked = {"Key": folder.key(name), "Body": body, "Metadata": dict(metadata or {})}
        await asyncio.to_thread(self._request, folder, "put_object", "s3:PutObject", **asked)

    async def get(self, folder: Folder, name: str) -> bytes:
        found = await asyncio.to_thread(self._request, folder, "get_object", "s3:GetObject", Key=folder.key(name))
        return await asyncio.to_thread(found["Body"].read) if found else b""

    async def etcd_snapshot(self, folder: Folder, node: str, token: str, body: bytes = _NO_DATA) -> str:
        """Upload what `rke2 etcd-snapshot save` would, and return the snapshot's name."""
        await asyncio.sleep(1 - time.time() % 1)  # names are unique only to the second
        name = f"on-demand-{node}-{int(time.time())}"
        metadata = {"rke2-node-name": node, "rke2-token-hash": hashlib.sha256(token.encode()).hexdigest()[:12]}
        await self.put(folder, name, body, metadata)
        self._buckets_with_snapshots.add(folder.bucket)
        await self.put(folder, f".metadata/{name}", b"{}", metadata)
        return name

    async def etcd_snapshots(self, folder: Folder) -> list[str]:
        """Return the keys that RKE2 treats as its snapshots. It uses the folder as a prefix, and adds no slash."""
        if folder.bucket not in self._buckets_with_snapshots:
            return []
        found = await asyncio.to_thread(self._request, folder, "list_objects_v2", None, Prefix=folder.name)
        keys = [entry["Key"] for entry in found.get("Contents", []) if entry["Size"]]
        return [key for key in keys if posixpath.basename(posixpath.dirname(key)) != ".metadata"]

    def _request(self, folder: Folder, operation: str, action: str | None, **asked: Any) -> dict[str, Any]:
        """`action` is the permission that the request needs on its object. Every client lists the bucket first."""
        for assumed in list(self._scenario.environments.values()):
            region = self._aws.region(assumed.aws_account, assumed.aws_region)
            policies = key_policies(region, folder.access_key)
            if policies is None:
                # Keys that the user supplies are assumed to have the permissions, but only on their own bucket.
                backups = assumed.settings.get("backups")
                if (dig(backups, "kind"), dig(backups, "bucket")) != ("existing", folder.bucket):
                    continue
                if not re.fullmatch(AWS_HOSTS, folder.endpoint):
                    return {}  # no other service is simulated
            else:
                arn = f"arn:{region.arn('s3', '').split(':')[1]}:s3:::{folder.bucket}"
                needed = {"s3:ListBucket": arn} | ({action: f"{arn}/{asked['Key']}"} if action else {})
                if not all(is_allowed(policies, name, resource, {}) for name, resource in needed.items()):
                    raise UploadFailed("Access Denied")
            s3 = region.client("s3")
            try:
                return dict(getattr(s3, operation)(Bucket=folder.bucket, **asked))
            except s3.exceptions.NoSuchBucket:
                raise UploadFailed("the bucket does not exist") from None
            except s3.exceptions.NoSuchKey:
                raise UploadFailed("the key does not exist") from None
        raise UploadFailed("the access key does not exist")
