"""Whether each layer works now. Every check is made once: this reports, and waits for nothing.

Every `up` loads this module, so it imports no settings model and no provider SDK.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

# The bucket's client would load these only when the run is waiting for its answer.
import botocore.auth
import botocore.credentials  # noqa: F401

from ranchstack.components.downstream.inactivity import inactivity
from ranchstack.components.errors import NotReady, Refused
from ranchstack.components.kube import reader
from ranchstack.components.rancher import https
from ranchstack.components.rancher.api import RancherApi, TokenRefused
from ranchstack.components.rancher.names import NAMESPACE
from ranchstack.components.rancher.system_charts import WEBHOOK, require_cluster_api
from ranchstack.program.health import Installed, Symptom, Verdict

from .release_health import installed_symptoms, rancher_symptoms
from .snapshots import Outputs, key_of, rancher_api
from .workload_health import pods_symptom, workload_symptom

Symptoms = AsyncIterator[Symptom | None]

_TIMEOUT_SECONDS = 30
_AT_ONCE = 24
_OUT_OF_REACH = "If only this machine cannot reach it, check from one that can."


async def symptoms(environment: str, outputs: Outputs, parts: list[list[Any]]) -> list[list[Symptom]]:
    """Return what is wrong with each part, given as its layer, its cluster and what it has installed."""
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_AT_ONCE))
    checks = _Checks(environment, outputs)
    return await asyncio.gather(
        *(checks.of(layer, cluster, [Installed(*one) for one in installed]) for layer, cluster, installed in parts)
    )


async def rancher_answers(url: str, ca: str) -> bool:
    try:
        return (await https.get(urlsplit(url).netloc, "/ping", ca=ca)).text.strip() == "pong"
    except NotReady:
        return False


class _Checks:
    def __init__(self, environment: str, outputs: Outputs) -> None:
        self._environment, self._outputs = environment, outputs
        self._turns = asyncio.Semaphore(_AT_ONCE)

    async def of(self, layer: str, cluster: str | None, installed: list[Installed]) -> list[Symptom]:
        if layer == "backups":
            checks = [self._key(source) for source in self._outputs.get("backupFolders", {})]
        elif layer == "rancher":
            checks = [self._in_management(layer, installed), self._login()] if installed else [self._login()]
        elif layer == "cluster" or cluster == "local":
            checks = [self._in_management(layer, installed)]
        elif not await self._rancher_is_up():  # or each of many clusters would wait out its own timeout
            fix = "Repair Rancher first."
            return [Symptom(Verdict.UNCHECKED, "it could not be checked, because Rancher does not answer", fix)]
        else:
            name = str(cluster)
            checks = [self._downstream(name) if layer == "downstream" else self._in_downstream(name, installed)]
        found = [symptom for some in await asyncio.gather(*map(self._collected, checks)) for symptom in some]
        # What was removed by hand explains why a server does not answer.
        explained = any(symptom.verdict is Verdict.DRIFTED for symptom in found)
        return list(dict.fromkeys(one for one in found if not (explained and one.verdict is Verdict.UNCHECKED)))

    async def _collected(self, check: Symptoms) -> list[Symptom]:
        found: list[Symptom | None] = []
        try:
            async with self._turns, asyncio.timeout(_TIMEOUT_SECONDS):
                async for symptom in check:
                    found.append(symptom)
        except KeyError:
            found.append(Symptom(Verdict.INCOMPLETE, "it is not fully deployed", f"Run {self._up()}."))
        except Exception as error:  # whatever stops a check, the layer cannot be called healthy
            found.append(_unchecked(Verdict.UNCHECKED, error))
        return list(filter(None, found))

    def _up(self, *flags: str) -> str:
        return f"`{' '.join(['ranchstack up', self._environment, *flags])}`"

    @cached_property
    def _rancher_error(self) -> Awaitable[Exception | None]:
        """Why Rancher does not take its token. It is asked once for all parts."""

        async def ask(api: RancherApi) -> Exception | None:
            try:
                await api.get("/v3/settings/server-version")
            except (NotReady, TokenRefused) as error:
                return error
            return None

        return asyncio.create_task(ask(rancher_api(self._outputs)))

    async def _rancher_is_up(self) -> bool:
        """Assume so if the caller has not read Rancher's outputs."""
        return "rancherToken" not in self._outputs or not isinstance(await self._rancher_error, NotReady)

    async def _key(self, source: str) -> Symptoms:
        key = key_of(self._outputs, source)
        try:
            await asyncio.to_thread(key.require_listing)
        except Refused:
            fix = f"`ranchstack backup verify {self._environment}` says why."
            yield Symptom(Verdict.FAILING, f"the key of {source} cannot list {key.bucket}", fix)
        except NotReady as error:  # the nodes may reach what the runner cannot
            yield _unchecked(Verdict.INCONCLUSIVE, error)

    async def _login(self) -> Symptoms:
        error = await self._rancher_error
        if isinstance(error, TokenRefused):
            yield self._token_refused()
        elif isinstance(error, https.Unreached):
            raise error
        elif error:
            yield Symptom(Verdict.FAILING, str(error), "The logs of its pods and of the ingress show more.")

    def _token_refused(self) -> Symptom:
        renewed = f"{self._up('--force')} renews it."
        supplied = f"Create a new one in Rancher, set the secret rancherToken and run {self._up()}."
        fix = renewed if "adminPassword" in self._outputs else supplied
        return Symptom(Verdict.FAILING, "Rancher refuses the API token: it has expired or was revoked", fix)

    async def _in_management(self, layer: str, installed: list[Installed]) -> Symptoms:
        try:
            async with reader.connect(self._outputs["kubeconfig"]) as cluster:
                check = rancher_symptoms if layer == "rancher" else installed_symptoms
                async for symptom in check(cluster, installed):
                    yield symptom
                if layer == "cluster":
                    yield await self._ingress(cluster, installed)
                if layer == "rancher":
                    yield await _system_charts(cluster)
        except reader.KubeconfigRefused as error:
            fix = f"Set the secret kubeconfig anew or, if ranchstack created the cluster, run {self._up('--refresh')}."
            yield Symptom(Verdict.FAILING, str(error), fix)
        except reader.NoAnswer as error:
            # If the Rancher that runs on it answers, the cluster is up, and its API is most likely private.
            is_up = "adminPassword" in self._outputs and await self._rancher_is_up()
            yield _unchecked(Verdict.INCONCLUSIVE if is_up else Verdict.UNCHECKED, error)

    async def _ingress(self, cluster: reader.Reader, installed: list[Installed]) -> Symptom | None:
        if installed:
            return None
        if pod := self._outputs["ingressPod"]:
            return await pods_symptom(cluster, self._outputs["ingressNamespace"], "app.kubernetes.io/name", pod)
        await cluster.get(reader.SERVICE, "default", "kubernetes")  # at least the API answers
        return None

    async def _downstream(self, name: str) -> Symptoms:
        try:
            cluster = await rancher_api(self._outputs).get_if_shown(f"/v3/clusters/{self._outputs['clusterIds'][name]}")
        except TokenRefused:
            yield self._token_refused()
            return
        if cluster is None:
            yield Symptom(Verdict.DRIFTED, f"Rancher has no cluster {name}")
        elif reason := inactivity(cluster):
            # Rancher calls a cluster updating whenever a node joins or a snapshot is taken.
            busy = cluster.get("state") == "updating" and cluster.get("transitioning") != "error"
            verdict = (
                Verdict.INCONCLUSIVE if busy and not inactivity(cluster | {"state": "active"}) else Verdict.FAILING
            )
            yield Symptom(verdict, f"cluster {name} {reason}", "Its page in Rancher shows more.")

    async def _in_downstream(self, name: str, installed: list[Installed]) -> Symptoms:
        try:
            async with reader.connect(self._outputs["kubeconfigs"][name]) as cluster:
                async for symptom in installed_symptoms(cluster, installed):
                    yield symptom
        except reader.KubeconfigRefused as error:
            yield Symptom(Verdict.FAILING, str(error), f"{self._up('--force')} renews it.")


async def _system_charts(cluster: reader.Reader) -> Symptom | None:
    """Judge what Rancher installs by itself, unless Rancher is missing too."""
    deployments = {one["metadata"]["name"]: one for one in await cluster.find(reader.DEPLOYMENT, NAMESPACE)}
    if "rancher" not in deployments:
        return None
    fix = f"Rancher installs it. `kubectl --namespace {NAMESPACE} logs deployment/rancher` shows more."
    if WEBHOOK not in deployments or not deployments[WEBHOOK]["spec"]["replicas"]:
        return Symptom(Verdict.FAILING, f"Deployment {NAMESPACE}/{WEBHOOK} is missing or scaled to 0", fix)
    try:
        await require_cluster_api(cluster, deployments["rancher"])
    except NotReady as error:
        return Symptom(Verdict.FAILING, str(error), fix)
    return await workload_symptom(cluster, "Deployment", deployments[WEBHOOK], None)


def _unchecked(verdict: Verdict, error: Exception) -> Symptom:
    reason = str(error) or f"there was no answer in {_TIMEOUT_SECONDS} s"
    return Symptom(verdict, f"it could not be checked: {reason}", _OUT_OF_REACH)
