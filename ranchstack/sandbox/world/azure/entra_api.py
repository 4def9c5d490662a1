"""Serves the API of a cluster with Entra ID, with the checks that AKS runs before Kubernetes sees a request."""

import json

from aiohttp import web

from ..documents import Document, dig
from ..kubernetes.cluster import Cluster
from ..relay import relay
from .resources import Resources
from .roles import has_role
from .sign_in import claims_of

SERVER_ID = "6dae42f8-4368-4678-94ff-3960e28e3630"
"""This is the id of AKS's server application, which is the same in every tenant."""
_CLIENT_ID = "80faf920-1908-4b52-b5ef-a8e7bedfc67a"
_ADMIN_ROLE = "Azure Kubernetes Service RBAC Cluster Admin"


def host_name(cluster: Document) -> str:
    properties = cluster["properties"]
    zone = dig(properties, "apiServerAccessProfile", "privateDNSZone") or "none"
    return str(properties["fqdn" if zone.lower() == "none" else "privateFQDN"]).lower()


def user_kubeconfig(cluster: Document) -> str:
    """Return a kubeconfig that needs an interactive login, as Azure's does. The front door needs no CA of its own."""
    name, tenant = cluster["name"], cluster["properties"]["aadProfile"]["tenantID"]
    args = ["get-token", "--environment", "AzurePublicCloud", "--server-id", SERVER_ID, "--client-id", _CLIENT_ID]
    plugin = {
        "apiVersion": "client.authentication.k8s.io/v1beta1",
        "command": "kubelogin",
        "args": [*args, "--tenant-id", tenant, "--login", "devicecode"],
    }
    return json.dumps(
        {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": name, "cluster": {"server": f"https://{host_name(cluster)}:443"}}],
            "users": [{"name": "clusterUser", "user": {"exec": plugin}}],
            "contexts": [{"name": name, "context": {"cluster": name, "user": "clusterUser"}}],
            "current-context": name,
        }
    )


async def answer(
    request: web.BaseRequest, cluster: Document, running: Cluster, resources: Resources
) -> web.StreamResponse:
    claims, url = claims_of(request), running.api.access.server + request.raw_path
    profile = cluster["properties"].get("aadProfile") or {}
    if claims.get("aud") != SERVER_ID or claims.get("tid") != profile.get("tenantID"):
        return await relay(request, running.api.session, url, {})  # a service account's token, or a wrong one
    by_role = profile.get("enableAzureRBAC") and has_role(claims["oid"], [_ADMIN_ROLE], cluster["id"], resources)
    # The sandbox assumes that the deploy identity is in the groups that the settings name.
    if by_role or profile.get("adminGroupObjectIDs"):
        return await relay(request, running.api.session, url, running.api.authorization)
    message = f'User "{claims["oid"]}" does not have access to the resource in Azure. Update role assignment.'
    status = {"kind": "Status", "apiVersion": "v1", "status": "Failure", "reason": "Forbidden", "code": 403}
    return web.json_response({**status, "message": message}, status=403)
