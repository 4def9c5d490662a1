"""What a killed run may have created without recording it, and its removal."""

import asyncio

from ranchstack.components.kube import reader
from ranchstack.components.rancher.api import RancherApi

from . import aws
from .calls import probe


@probe("reading Helm's records")
async def helm_records(kubeconfig: str, namespace: str, name: str) -> dict[str, str]:
    """Return the status of each revision of a release, by the name of the Secret that records it."""
    async with reader.connect(kubeconfig) as cluster:
        records = await cluster.find(reader.SECRET, namespace, labels={"owner": "helm", "name": name})
    return {record["metadata"]["name"]: record["metadata"]["labels"]["status"] for record in records}


@probe("deleting Helm's records")
async def delete_helm_records(kubeconfig: str, namespace: str, records: list[str]) -> None:
    async with reader.connect(kubeconfig) as cluster:
        for record in records:
            await cluster.delete(reader.SECRET, namespace, record)


@probe("listing an IAM user's keys")
async def access_keys(user: str, region: str, role: str | None) -> list[str]:
    iam = aws.client("iam", region, role)
    keys = await asyncio.to_thread(iam.list_access_keys, UserName=user)  # a user has two at most, so one page
    return [key["AccessKeyId"] for key in keys["AccessKeyMetadata"]]


@probe("deleting an IAM key")
async def delete_access_key(user: str, region: str, role: str | None, key: str) -> None:
    await asyncio.to_thread(aws.client("iam", region, role).delete_access_key, UserName=user, AccessKeyId=key)


@probe("looking for an object in Rancher")
async def rancher_ids(api: RancherApi, collection: str, field: str, value: str) -> list[str]:
    found = await api.find(collection, **{field: value})
    return [one["id"] for one in found if one.get(field) == value]
