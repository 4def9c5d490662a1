"""Finds the addresses of a cluster's API: Rancher's proxy, and those of the authorized endpoint."""

import base64
from dataclasses import dataclass

from ..rancher.api import RancherApi

_API_PORT = 6443


@dataclass(frozen=True)
class Endpoint:
    name: str
    server: str
    ca_data: str
    """The CA as base64 of PEM, or empty if the certificate is publicly trusted."""


def through_rancher(name: str, cluster_id: str, url: str, ca: str) -> Endpoint:
    return Endpoint(name, f"{url}/k8s/clusters/{cluster_id}", _encoded(ca))


async def direct(api: RancherApi, name: str, cluster_id: str) -> list[Endpoint]:
    """Return the authorized endpoint's addresses, named as in the kubeconfigs that Rancher generates."""
    cluster = await api.get(f"/v3/clusters/{cluster_id}")
    authorized = cluster.get("localClusterAuthEndpoint") or {}
    if not authorized.get("enabled"):
        return []
    if fqdn := authorized.get("fqdn"):
        return [Endpoint(f"{name}-fqdn", f"https://{fqdn}", _encoded(authorized.get("caCerts") or ""))]
    found = []
    for node in await api.find("nodes", clusterId=cluster_id):
        address = node.get("externalIpAddress") or node.get("ipAddress")
        hostname = node.get("requestedHostname") or node.get("nodeName")
        if node.get("controlPlane") and address and hostname:
            host = f"[{address}]" if ":" in address else address
            context = f"{name}-{hostname.removeprefix(f'{name}-')}"
            found.append(Endpoint(context, f"https://{host}:{_API_PORT}", cluster.get("caCert") or ""))
    return sorted(found, key=lambda endpoint: endpoint.name)


def _encoded(pem: str) -> str:
    return base64.b64encode(pem.encode()).decode()
