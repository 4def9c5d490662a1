"""Builds our values for the flux and helm-operator charts."""

from ...kube.values import Values
from .settings import FluxV1Settings


def flux_values(settings: FluxV1Settings, secret_name: str) -> Values:
    """Return the flux chart's values. With an empty `secret_name`, Flux generates its own key."""
    folders = (folder.strip().removeprefix("./").strip("/") for folder in settings.path.split(","))
    return {
        "git": {
            "url": settings.url,
            "branch": settings.branch,
            "path": ",".join(folders),  # Flux exits on a leading slash
            "pollInterval": settings.interval,
            "readonly": not settings.writes,
            "secretName": secret_name,
        },
        "ssh": {"known_hosts": settings.known_hosts},
        # Progress goes on the secret, where we can read it, and not in a git tag.
        "sync": {"state": "secret"},
        "syncGarbageCollection": {"enabled": settings.prune},
    }


def operator_values(settings: FluxV1Settings, secret_name: str) -> Values:
    return {
        "helm": {"versions": "v3"},
        "git": {
            "pollInterval": settings.interval,
            "ssh": {"secretName": secret_name, "known_hosts": settings.known_hosts},
        },
    }
