"""Whether each layer works now. Every check is made once: this reports, and waits for nothing."""

import asyncio
from urllib.parse import urlsplit

from ranchstack.components.downstream.activity import inactivity
from ranchstack.components.errors import NotReady, Refused
from ranchstack.components.kube import reader
from ranchstack.components.kube.status import condition
from ranchstack.components.kube.workloads import require_pods, require_rollout
from ranchstack.components.rancher import https
from ranchstack.components.rancher.system_charts import require_system_charts
from ranchstack.components.rancher.values import NAMESPACE

from .snapshots import Outputs, key_of, rancher_api

_PATIENCE_SECONDS = 30


async def troubles(outputs: Outputs, parts: list[tuple[str, str | None]]) -> list[str | None]:
    """For each part, what is wrong with it or None."""

    async def trouble(layer: str, cluster: str | None) -> str | None:
        check = _CHECKS[layer](outputs, str(cluster))
        try:
            await asyncio.wait_for(check, _PATIENCE_SECONDS)
        except KeyError:
            return "it is not fully deployed"
        except Exception as error:  # whatever stops a check, the layer cannot be called healthy
            return str(error) or "it does not answer"
        return None

    return await asyncio.gather(*(trouble(*part) for part in parts))


async def rancher_answers(url: str, ca: str) -> bool:
    try:
        return (await https.get(urlsplit(url).netloc, "/ping", ca=ca)).text.strip() == "pong"
    except NotReady:
        return False


async def _backups(outputs: Outputs, _: str) -> None:
    """With each writer's own key."""
    for writer in outputs.get("backupFolders", {}):
        key = key_of(outputs, writer)
        try:
            await asyncio.to_thread(key.require_listing)
        except Refused:
            raise NotReady(f"the key of {writer} cannot list {key.bucket}") from None


async def _cluster(outputs: Outputs, _: str) -> None:
    async with reader.connect(outputs["kubeconfig"]) as cluster:
        await cluster.get(reader.SERVICE, "default", "kubernetes")
        if outputs["ingressPod"]:
            await require_pods(cluster, outputs["ingressNamespace"], {"app.kubernetes.io/name": outputs["ingressPod"]})


async def _rancher(outputs: Outputs, _: str) -> None:
    if "adminPassword" in outputs:  # an existing Rancher's pods are not ours to see
        async with reader.connect(outputs["kubeconfig"]) as cluster:
            await require_rollout(cluster, NAMESPACE, "rancher")
            await require_system_charts(cluster)
    await rancher_api(outputs).get("/v3/settings/server-version")


async def _downstream(outputs: Outputs, name: str) -> None:
    cluster = await rancher_api(outputs).get(f"/v3/clusters/{outputs['clusterIds'][name]}")
    if reason := inactivity(cluster):
        raise NotReady(f"cluster {name} {reason}")


async def _gitops(outputs: Outputs, name: str) -> None:
    from ranchstack.components.gitops.apply_check import require_no_failure
    from ranchstack.components.gitops.source_check import GIT_REPOSITORY

    if not (namespace := outputs.get("fluxNamespaces", {}).get(name)):
        return
    async with reader.connect(outputs["kubeconfig"] if name == "local" else outputs["kubeconfigs"][name]) as cluster:
        for deployment in await cluster.find(reader.DEPLOYMENT, namespace):
            if deployment["spec"]["replicas"]:
                await require_rollout(cluster, namespace, deployment["metadata"]["name"])
        if outputs["fluxGenerations"][name] == 2:
            ready = condition(await cluster.get(GIT_REPOSITORY, namespace, "flux-system"), "Ready")
            if ready.get("status") != "True":
                raise NotReady(f"Flux cannot fetch its repository: {ready.get('message')}")
            await require_no_failure(cluster, namespace)


_CHECKS = {"backups": _backups, "cluster": _cluster, "rancher": _rancher, "downstream": _downstream, "gitops": _gitops}
