"""Forwards a request under /k8s/clusters to that cluster's API server."""

from aiohttp import web

from ..errors import WorldError
from ..relay import relay
from .errors import RancherError
from .server import Rancher


async def forward(
    rancher: Rancher, request: web.BaseRequest, user_id: str, cluster_id: str, rest: str
) -> web.StreamResponse:
    """Any cluster role gives full access here. A user with only project roles is impersonated, and so meets RBAC."""
    teams = rancher.teams
    has_full_access = teams.has_cluster_role(user_id, cluster_id)
    if not has_full_access and not teams.is_project_member(user_id, cluster_id):
        return forbidden(user_id, cluster_id)
    # The provider requests this on every read of a cluster, so answer without starting an API server.
    version = rancher.clusters.connected(cluster_id).get("version")
    if version and rest.partition("?")[0] == "/version":
        return web.json_response(version)
    cluster = rancher.clusters.api_server(cluster_id, rancher.host)
    try:
        await cluster.ready()
    except WorldError as error:
        raise RancherError(503, str(error)) from error
    server = cluster.api.access.server
    headers = {**cluster.api.authorization, "Host": server.removeprefix("https://")}
    if not has_full_access:
        headers |= {"Impersonate-User": user_id, "Impersonate-Group": "system:authenticated"}
    return await relay(request, cluster.api.session, server + rest, headers)


def forbidden(user: str, cluster_id: str) -> web.Response:
    message = (
        f'clusters.management.cattle.io "{cluster_id}" is forbidden: User "{user}" cannot get '
        'resource "clusters" in API group "management.cattle.io" at the cluster scope'
    )
    body = {"Code": {"Code": "Forbidden", "Status": 403}, "Message": message, "Cause": None, "FieldName": ""}
    return web.json_response(body, status=403)
