"""Writes and reads the text of a downstream cluster's kubeconfig."""

import io
from collections.abc import Sequence
from contextlib import suppress

from ruamel.yaml import YAML

from ..cluster.kubeconfigs import current_user
from ..reading import load_yaml
from .endpoints import Endpoint

# This suffix is in users' state, and distinguishes our kubeconfigs from those that Rancher generated.
_USER_SUFFIX = "-ranchstack"


def written(endpoints: Sequence[Endpoint], token: str) -> str:
    """Return a kubeconfig with a context for each endpoint. The first is the current one."""
    user = endpoints[0].name + _USER_SUFFIX
    document = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": endpoint.name, "cluster": _cluster(endpoint)} for endpoint in endpoints],
        "users": [{"name": user, "user": {"token": token}}],
        "contexts": [
            {"name": endpoint.name, "context": {"cluster": endpoint.name, "user": user}} for endpoint in endpoints
        ],
        "current-context": endpoints[0].name,
    }
    yaml, text = YAML(), io.StringIO()
    yaml.width = 1_000_000
    # kubectl reads YAML 1.1, in which a cluster named `on` or `no` would be a boolean.
    yaml.representer.default_style = '"'
    yaml.dump(document, text)
    return text.getvalue()


def endpoints_in(kubeconfig: str) -> list[Endpoint]:
    clusters = (load_yaml(kubeconfig) or {}).get("clusters") or []
    return [
        Endpoint(entry["name"], entry["cluster"]["server"], entry["cluster"].get("certificate-authority-data", ""))
        for entry in clusters
    ]


def is_ours(kubeconfig: str) -> bool:
    """Return whether this module wrote the kubeconfig. Only then is its token certain to be scoped."""
    document = load_yaml(kubeconfig) or {}
    users = [user["name"] for user in document.get("users") or []]
    return users == [f"{document.get('current-context')}{_USER_SUFFIX}"]


def token_in(kubeconfig: str) -> str | None:
    """Return the current user's token, or None if there is no user or it signs in another way."""
    with suppress(ValueError):
        return current_user(kubeconfig).get("token")
    return None


def _cluster(endpoint: Endpoint) -> dict[str, str]:
    trust = {"certificate-authority-data": endpoint.ca_data} if endpoint.ca_data else {}
    return {"server": endpoint.server, **trust}
