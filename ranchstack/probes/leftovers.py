"""What a killed run may have made without recording it, and its removal."""

import asyncio
from typing import Any

from ranchstack.components.kube import reader
from ranchstack.components.rancher.api import RancherApi


async def helm_records(kubeconfig: str, namespace: str, name: str) -> dict[str, str]:
    """The status of each revision of a release, by the name of the Secret that records it."""
    async with reader.connect(kubeconfig) as cluster:
        records = await cluster.find(reader.SECRET, namespace, labels={"owner": "helm", "name": name})
    return {record["metadata"]["name"]: record["metadata"]["labels"]["status"] for record in records}


async def delete_helm_records(kubeconfig: str, namespace: str, records: list[str]) -> None:
    async with reader.connect(kubeconfig) as cluster:
        for record in records:
            await cluster.delete(reader.SECRET, namespace, record)


async def access_keys(user: str, region: str, role: str | None) -> list[str]:
    keys = await asyncio.to_thread(_iam(region, role).list_access_keys, UserName=user)  # a user has two at most
    return [key["AccessKeyId"] for key in keys["AccessKeyMetadata"]]


async def delete_access_key(user: str, region: str, role: str | None, key: str) -> None:
    await asyncio.to_thread(_iam(region, role).delete_access_key, UserName=user, AccessKeyId=key)


async def rancher_ids(url: str, token: str, ca: str, collection: str, field: str, value: str) -> list[str]:
    found = await RancherApi.at(url, token, ca).find(collection, **{field: value})
    return [one["id"] for one in found if one.get(field) == value]


def _iam(region: str, role: str | None) -> Any:
    import boto3

    session = boto3.Session(region_name=region)
    if role:
        taken = session.client("sts").assume_role(RoleArn=role, RoleSessionName="ranchstack-recover")["Credentials"]
        session = boto3.Session(taken["AccessKeyId"], taken["SecretAccessKey"], taken["SessionToken"], region)
    return session.client("iam")
