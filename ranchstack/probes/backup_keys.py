"""Whether a new backup key works, and whether those who write snapshots really have it."""

import asyncio
import base64
import json
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlencode

from ranchstack.components.backups.key_check import KeyCheck
from ranchstack.components.errors import NotReady
from ranchstack.components.kube import reader
from ranchstack.components.rancher.api import RancherApi

from . import aws

_AT_ONCE = 8
_PLANS = "/k8s/clusters/local/api/v1/namespaces/fleet-default/secrets"
_CONTROL_PLANES = "/k8s/clusters/local/apis/rke.cattle.io/v1/namespaces/fleet-default/rkecontrolplanes"
_CONFIG_FILE = "/config.yaml.d/50-rancher.yaml"

Asked = dict[str, dict[str, Any]]


async def listed(users: list[str], region: str, role: str | None) -> dict[str, list[str]]:
    iam = aws.client("iam", region, role)  # a user has two keys at most, so there is one page
    return {
        user: [key["AccessKeyId"] for key in iam.list_access_keys(UserName=user)["AccessKeyMetadata"]] for user in users
    }


async def unproved(keys: Asked) -> dict[str, str]:
    return await _objections(_require_rights, keys)


async def lagging(keys: Asked) -> dict[str, str]:
    checks: dict[str, Callable[..., Awaitable[None]]] = {"secret": _in_secret, "rke1": _in_rke1, "rke2": _on_nodes}
    return await _objections(lambda kind, **holder: checks[kind](**holder), keys)


async def _objections(check: Callable[..., Awaitable[None]], keys: Asked) -> dict[str, str]:
    turns = asyncio.Semaphore(_AT_ONCE)

    async def objection(asked: dict[str, Any]) -> str | None:
        async with turns:
            try:
                await check(**asked)
            except NotReady as reason:
                return str(reason)
        return None

    found = await asyncio.gather(*map(objection, keys.values()))
    return {name: reason for name, reason in zip(keys, found, strict=True) if reason}


async def _require_rights(folder: str, **key: str) -> None:
    refusals = await asyncio.to_thread(KeyCheck(**key).refusals, folder)
    if refused := [f"{right} ({reason})" for right, reason in refusals.items() if reason]:
        raise NotReady(f"S3 does not let it {', '.join(refused)}")


async def _in_secret(access_key: str, kubeconfig: str, namespace: str, name: str, entry: str) -> None:
    """RKE2's own servers and rancher-backup both read their Secret at every use."""
    async with reader.connect(kubeconfig) as cluster:
        secret = await cluster.get(reader.SECRET, namespace, name)
    if base64.b64decode(secret.get("data", {}).get(entry, "")).decode().strip() != access_key:
        raise NotReady(f"the Secret {namespace}/{name} holds another key, which `up --refresh` mends")


async def _in_rke1(access_key: str, url: str, token: str, ca: str, cluster_id: str) -> None:
    """Rancher takes an RKE1 cluster's snapshots itself, with the key in the cluster's record."""
    found = cluster = await RancherApi.at(url, token, ca).get(f"/v3/clusters/{cluster_id}")
    for field in ("rancherKubernetesEngineConfig", "services", "etcd", "backupConfig", "s3BackupConfig"):
        found = found.get(field) or {}
    if found.get("accessKey") != access_key:
        raise NotReady("the cluster in Rancher holds another key, which `up --refresh` mends")
    if cluster.get("state") != "active":
        raise NotReady(f"the cluster is {cluster.get('state')}")


async def _on_nodes(access_key: str, url: str, token: str, ca: str, cluster: str) -> None:
    """Rancher copies the key into each etcd node's plan, and notes the plan that the node last carried out."""
    api = RancherApi.at(url, token, ca)
    query = urlencode({"labelSelector": f"rke.cattle.io/cluster-name={cluster},rke.cattle.io/etcd-role=true"})
    secrets = await api.get_if_shown(f"{_PLANS}?{query}")
    if secrets is None:
        raise NotReady("only an administrator's token may see what the nodes have")
    plans = [secret for secret in secrets["items"] if secret.get("type") == "rke.cattle.io/machine-plan"]
    if not plans:
        raise NotReady("Rancher has no plan for an etcd node")
    behind = [one for one in plans if {_key_in(one, "plan"), _key_in(one, "appliedPlan")} != {access_key}]
    if not behind:
        return
    if all(_key_in(secret, "plan") != access_key for secret in behind):  # so no node is at work on it
        await _plan_again(api, cluster)
    machines = sorted(secret["metadata"]["labels"]["rke.cattle.io/machine-name"] for secret in behind)
    raise NotReady(f"{len(behind)} of {len(plans)} etcd nodes have not taken the new one ({', '.join(machines)})")


def _key_in(secret: dict[str, Any], entry: str) -> str | None:
    plan = json.loads(base64.b64decode((secret.get("data") or {}).get(entry) or "") or "{}")
    files = (file for file in plan.get("files") or [] if file.get("path", "").endswith(_CONFIG_FILE))
    return next((json.loads(base64.b64decode(file["content"])).get("etcd-s3-access-key") for file in files), None)


async def _plan_again(api: RancherApi, cluster: str) -> None:
    """Rancher's planner does not watch cloud credentials. It does watch this object, whose spec stays as it is."""
    control_plane = await api.get(f"{_CONTROL_PLANES}/{cluster}")
    control_plane["metadata"].setdefault("annotations", {})["ranchstack/key-changed"] = datetime.now(UTC).isoformat()
    await api.send("PUT", f"{_CONTROL_PLANES}/{cluster}", control_plane)
