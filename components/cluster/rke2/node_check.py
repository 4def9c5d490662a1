"""Checks that the API answers through its load balancer, and that every server is Ready on the newest plan."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import Any

from lightkube.config import client_adapter

from ...errors import NotReady
from ...kube.client import Connection
from ...kube.config import current_context
from ...kube.reader import Object
from ...kube.status import condition
from ...kube.values import lookup
from .plan import NUMBER_LABEL, PLAN_ANNOTATION

_NODES = "/api/v1/nodes"
_LOGS = "`journalctl -u ranchstack-server -u rke2-server` in a Session Manager session on it"


class NodeCheck:
    def __init__(self, client: Any, *, private: bool) -> None:
        self._client, self._private = client, private

    async def require_api(self) -> None:
        await self._request("GET", "/readyz")

    async def require_servers(self, instance_ids: Sequence[str], digest: str) -> None:
        nodes = await self._servers()
        for name in replaced_nodes(nodes, instance_ids):
            # RKE2 then removes its etcd member. While a dead member is listed, etcd does not let a replacement join.
            await self._request("DELETE", f"{_NODES}/{name}")
        require_ready(nodes, instance_ids, digest)

    async def versions(self) -> list[str]:
        """Return the version that each server's kubelet last reported."""
        return [lookup(node, "status.nodeInfo.kubeletVersion", "") for node in await self._servers()]

    async def _servers(self) -> list[Object]:
        return list((await self._request("GET", f"{_NODES}?labelSelector={NUMBER_LABEL}")).json()["items"])

    async def _request(self, method: str, path: str) -> Any:
        host = self._client.base_url.host
        try:
            answer = await self._client.request(method, path)
        except Exception as error:  # transports, proxies and TLS share no base class
            place = "the VPC or cluster.api.allowedCidrs" if self._private else "cluster.api.allowedCidrs"
            raise NotReady(
                f"{host} does not answer ({str(error) or type(error).__name__}). This machine may be outside {place}. "
                f"If it is not, server 0 has not started: run {_LOGS}. "
                "If every server was replaced, they are waiting for `ranchstack backup restore`."
            ) from None
        if not answer.is_success:
            raise NotReady(f"{host} answers {method} {path} with status {answer.status_code}")
        return answer


@asynccontextmanager
async def connect(kubeconfig: str, *, private: bool) -> AsyncIterator[NodeCheck]:
    async with client_adapter.AsyncClient(current_context(kubeconfig), Connection()) as client:
        yield NodeCheck(client, private=private)


def replaced_nodes(nodes: Sequence[Object], instance_ids: Sequence[str]) -> list[str]:
    """Return the nodes whose number now belongs to another machine. One that is still Ready is never included."""
    numbers = {str(number): instance for number, instance in enumerate(instance_ids)}
    return [
        name
        for node in nodes
        if (name := node["metadata"]["name"]) != numbers.get(node["metadata"]["labels"][NUMBER_LABEL], name)
        and condition(node, "Ready").get("status") != "True"
    ]


def require_ready(nodes: Sequence[Object], instance_ids: Sequence[str], digest: str) -> None:
    by_name = {node["metadata"]["name"]: node for node in nodes}
    for problem in (
        _readiness_problem,
        lambda node: _plan_problem(node, digest),
    ):  # a server that is down blocks the others
        for number, instance in enumerate(instance_ids):
            if found := problem(by_name.get(instance, {})):
                raise NotReady(f"server {number} ({instance}) {found}. To see why, run {_LOGS}.")


def _readiness_problem(node: Object) -> str:
    if not node:
        return "has not joined"
    ready = condition(node, "Ready")
    return "" if ready.get("status") == "True" else f"is not Ready: {ready.get('message') or 'it has not reported'}"


def _plan_problem(node: Object, digest: str) -> str:
    if node["metadata"].get("annotations", {}).get(PLAN_ANNOTATION) == digest:
        return ""
    return f"runs {node['status']['nodeInfo']['kubeletVersion']}, and has not taken the newest version and settings"
