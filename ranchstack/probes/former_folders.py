"""The folders of the bucket that nothing deployed writes to any more."""

import asyncio
from typing import Any

from ranchstack.components.backups.client import BucketClient, Denied
from ranchstack.components.errors import NotReady

from . import aws
from .snapshots import as_json


async def listings(
    bucket: dict[str, str], root: str, skip: list[str], only: str | None, role: str | None
) -> dict[str, list[dict[str, Any]]]:
    """Return the snapshots of each folder under `root` that has any.

    `bucket` holds the arguments of a client. If it has no key, the AWS credentials of the environment serve.
    """
    client = BucketClient(**(bucket if "access_key" in bucket else bucket | aws.keys(bucket["region"], role)))
    try:
        names = [name for name in ([only] if only else client.folders(root)) if name not in skip]
        found = await asyncio.gather(*(asyncio.to_thread(client.snapshots, f"{root}{name}") for name in names))
    except Denied as denial:
        if str(denial) == "NoSuchBucket":
            return {}
        raise NotReady(f"{client.bucket} cannot be listed ({denial}). It takes s3:ListBucket") from None
    return {name: list(map(as_json, held)) for name, held in zip(names, found, strict=True) if held}
