"""Lists the folders of the bucket whose backup sources are no longer deployed."""

import asyncio
from dataclasses import dataclass

from ranchstack.components.aws import s3_endpoint
from ranchstack.components.backups.client import BucketClient, Denied, StoredObject
from ranchstack.components.errors import NotReady

from . import aws
from .calls import probe


@dataclass(frozen=True, kw_only=True)
class AwsBucket:
    """A bucket with no key of its own left. It is read with the AWS credentials that the providers would use."""

    bucket: str
    region: str
    role: str | None

    def client(self) -> BucketClient:
        keys = aws.keys(self.region, self.role)
        return BucketClient(endpoint=s3_endpoint(self.region), region=self.region, bucket=self.bucket, **keys)


@probe("listing the snapshots of what is not deployed")
async def listings(
    bucket: BucketClient | AwsBucket, root: str, *, skip: list[str], only: str | None
) -> dict[str, list[StoredObject]]:
    """Return the snapshots of each folder under `root` that has any."""
    client = bucket.client() if isinstance(bucket, AwsBucket) else bucket
    try:
        names = [name for name in ([only] if only else client.folders(root)) if name not in skip]
        found = await asyncio.gather(*(asyncio.to_thread(client.snapshots, f"{root}{name}") for name in names))
    except Denied as denial:
        if str(denial) == "NoSuchBucket":
            return {}
        raise NotReady(f"{client.bucket} cannot be listed ({denial}). It needs s3:ListBucket") from None
    return {name: snapshots for name, snapshots in zip(names, found, strict=True) if snapshots}
