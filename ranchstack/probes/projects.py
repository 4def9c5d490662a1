"""What the deletion of a project would take with it."""

from collections.abc import Sequence
from contextlib import suppress

from ranchstack.components.errors import NotReady
from ranchstack.components.projects.survey import namespaces_of
from ranchstack.components.rancher import login

from .calls import probe
from .tokens import Login, LoginFailed, sign_in


@probe("listing the projects' namespaces")
async def bound_namespaces(given: Login, cluster_ids: Sequence[str]) -> dict[str, list[str]] | LoginFailed:
    """Return the namespaces that Rancher deletes with their project, by its id. A silent cluster has none."""
    if isinstance(signed_in := await sign_in(given), LoginFailed):
        return signed_in
    found: dict[str, list[str]] = {}
    try:
        for cluster_id in cluster_ids:
            with suppress(NotReady):
                for name, namespace in (await namespaces_of(signed_in.api, cluster_id)).items():
                    if namespace.project_id and namespace.goes_with_its_project:
                        found.setdefault(namespace.project_id, []).append(name)
    finally:
        if signed_in.is_session:
            await login.log_out(signed_in.api)
    return found
