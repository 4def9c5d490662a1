"""What the servers say that they run. A failed run, or a change by hand, can leave more than the outputs record."""

import asyncio
import re
from collections.abc import Awaitable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from pulumi import RunError

from ranchstack.components.kube.values import lookup
from ranchstack.components.rancher.values import NAMESPACE
from ranchstack.components.settings import release_of

from ..environment import Environment
from ..layers import Part, StackId
from ..published import DOWNSTREAM, MANAGEMENT, RANCHER

_PATIENCE_SECONDS = 10
_VERSION = re.compile(r"v?\d+\.\d+\.\d+\S*")


async def reported(environment: Environment, stack: StackId, outputs: Mapping[str, Any]) -> dict[str, list[str]]:
    """Returns the versions that the servers report, oldest first. A key whose servers do not answer is left out."""
    questions: dict[str, Awaitable[list[str]]] = {}
    cluster, rancher = environment.settings.cluster, environment.settings.installed_rancher
    kubeconfig = environment.secrets.get("kubeconfig") or outputs.get(MANAGEMENT.keys["kubeconfig"])
    if cluster and cluster.kind == "rke2" and kubeconfig and stack.holds(Part("cluster")):
        questions["kubernetes"] = _kubelet_versions(kubeconfig)
    if rancher and kubeconfig and stack.holds(Part("rancher")):
        questions["rancher"] = _rancher_image_tag(kubeconfig)
    if RANCHER.keys["token"] in outputs:
        for name, cluster_id in outputs.get(DOWNSTREAM.keys["identifier"], {}).items():
            if stack.holds(Part("downstream", name)):
                questions[f"downstream.{name}"] = _cluster_version(outputs, cluster_id)
    answers = await asyncio.gather(*map(_answer, questions.values()))
    return {key: versions for key, versions in zip(questions, answers, strict=True) if versions}


def corrected(recorded: Mapping[str, str], reported: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """Returns `recorded`, raised to the newest that a server reports."""
    running = dict(recorded)
    for key, (*_, newest) in reported.items():
        running[key] = max(running.get(key, newest), newest, key=release_of)
    return running


async def _answer(question: Awaitable[list[str]]) -> list[str]:
    with suppress(RunError, TimeoutError, ValueError, OSError):
        return sorted(filter(_VERSION.fullmatch, await asyncio.wait_for(question, _PATIENCE_SECONDS)), key=release_of)
    return []


async def _kubelet_versions(kubeconfig: str) -> list[str]:
    from ranchstack.components.cluster.rke2 import node_check

    async with node_check.connect(kubeconfig, private=False) as nodes:
        return await nodes.versions()


async def _rancher_image_tag(kubeconfig: str) -> list[str]:
    """From the Deployment, which answers even when a failed upgrade has left Rancher down."""
    from ranchstack.components.kube import reader

    async with reader.connect(kubeconfig) as cluster:
        deployment = await cluster.get(reader.DEPLOYMENT, NAMESPACE, "rancher")
    images = {one["name"]: one["image"] for one in deployment["spec"]["template"]["spec"]["containers"]}
    return [str(images.get("rancher", "")).rpartition(":v")[2]]


async def _cluster_version(outputs: Mapping[str, Any], cluster_id: str) -> list[str]:
    from ranchstack.components.rancher.api import RancherApi

    url, token, ca = (outputs[RANCHER.keys[field]] for field in ("url", "token", "ca_certificate"))
    cluster = await RancherApi.at(url, token, ca).get(f"/v3/clusters/{cluster_id}")
    return [str(lookup(cluster, "version.gitVersion", ""))]
