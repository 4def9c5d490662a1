"""What the servers say that they run. A failed run, or a change by hand, can leave more than the outputs record."""

import asyncio
import re
from collections.abc import Awaitable, Mapping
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


async def corrected(
    recorded: Mapping[str, str], environment: Environment, stack: StackId, outputs: Mapping[str, Any]
) -> dict[str, str]:
    """`recorded`, raised to what a server reports. One that does not answer changes nothing."""
    questions: dict[str, Awaitable[str]] = {}
    rancher = environment.settings.installed_rancher
    kubeconfig = environment.secrets.get("kubeconfig") or outputs.get(MANAGEMENT.keys["kubeconfig"])
    if rancher and kubeconfig and stack.holds(Part("rancher")) and not lookup(rancher.values, "image.tag"):
        questions["rancher"] = _rancher_image_tag(kubeconfig)
    if RANCHER.keys["token"] in outputs:
        for name, cluster_id in outputs.get(DOWNSTREAM.keys["identifier"], {}).items():
            if stack.holds(Part("downstream", name)):
                questions[f"downstream.{name}"] = _cluster_version(outputs, cluster_id)
    running = dict(recorded)
    for key, version in zip(questions, await asyncio.gather(*map(_answer, questions.values())), strict=True):
        if _VERSION.fullmatch(version) and (key not in running or release_of(version) > release_of(running[key])):
            running[key] = version
    return running


async def _answer(question: Awaitable[str]) -> str:
    with suppress(RunError, TimeoutError, ValueError, OSError):
        return await asyncio.wait_for(question, _PATIENCE_SECONDS)
    return ""


async def _rancher_image_tag(kubeconfig: str) -> str:
    """From the Deployment, which answers even when a failed upgrade has left Rancher down."""
    from ranchstack.components.kube import reader

    async with reader.connect(kubeconfig) as cluster:
        deployment = await cluster.get(reader.DEPLOYMENT, NAMESPACE, "rancher")
    images = {one["name"]: one["image"] for one in deployment["spec"]["template"]["spec"]["containers"]}
    return str(images.get("rancher", "")).rpartition(":v")[2]


async def _cluster_version(outputs: Mapping[str, Any], cluster_id: str) -> str:
    from ranchstack.components.rancher.api import RancherApi

    url, token, ca = (outputs[RANCHER.keys[field]] for field in ("url", "token", "ca_certificate"))
    cluster = await RancherApi.at(url, token, ca).get(f"/v3/clusters/{cluster_id}")
    return str(lookup(cluster, "version.gitVersion", ""))
