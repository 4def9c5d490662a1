"""Writes to the bucket by the stand-ins for nodes and operators, with the rights of the key that they were given."""

import asyncio
import hashlib
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass

from ..documents import dig
from ..scenario import Scenario
from .gateway import AWS_HOSTS, AwsGateway
from .identities import key_policies
from .permissions import is_allowed


class UploadFailed(Exception):
    """The message is the service's."""


@dataclass(frozen=True)
class Folder:
    endpoint: str
    bucket: str
    name: str
    access_key: str


class Uploads:
    def __init__(self, scenario: Scenario, aws: AwsGateway) -> None:
        self._scenario, self._aws = scenario, aws

    async def put(self, folder: Folder, name: str, body: bytes, metadata: Mapping[str, str] | None = None) -> None:
        await asyncio.to_thread(self._put, folder, f"{folder.name}/{name}".lstrip("/"), body, dict(metadata or {}))

    async def etcd_snapshot(self, folder: Folder, node: str, token: str) -> str:
        """What `rke2 etcd-snapshot save` leaves in S3, with no data in it. Returns its name."""
        await asyncio.sleep(1 - time.time() % 1)  # names tell the second, and a real snapshot takes longer than one
        name = f"on-demand-{node}-{int(time.time())}"
        metadata = {"rke2-node-name": node, "rke2-token-hash": hashlib.sha256(token.encode()).hexdigest()[:12]}
        await self.put(folder, name, b"The sandbox runs no etcd here.\n", metadata)
        await self.put(folder, f".metadata/{name}", b"{}", metadata)
        return name

    def _put(self, folder: Folder, key: str, body: bytes, metadata: dict[str, str]) -> None:
        for assumed in list(self._scenario.environments.values()):
            region = self._aws.region(assumed.aws_account, assumed.aws_region)
            policies = key_policies(region, folder.access_key)
            if policies is None:
                # Keys that the team brings are taken to have the rights, but only to the bucket that they go with.
                backups = assumed.settings.get("backups")
                if (dig(backups, "kind"), dig(backups, "bucket")) != ("existing", folder.bucket):
                    continue
                if not re.fullmatch(AWS_HOSTS, folder.endpoint):
                    return  # no other service is played
            else:
                arn = f"arn:{region.arn('s3', '').split(':')[1]}:s3:::{folder.bucket}"
                for action, resource in (("s3:ListBucket", arn), ("s3:PutObject", f"{arn}/{key}")):
                    if not is_allowed(policies, action, resource, {}):
                        raise UploadFailed("Access Denied")
            s3 = region.client("s3")
            try:
                s3.put_object(Bucket=folder.bucket, Key=key, Body=body, Metadata=metadata)
            except s3.exceptions.NoSuchBucket:
                raise UploadFailed("the bucket does not exist") from None
            return
        raise UploadFailed("the access key does not exist")
