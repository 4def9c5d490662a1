"""Explains why a cluster cannot be used. Commands import this too, so it loads no provider SDK."""

from typing import Any


def inactivity(cluster: dict[str, Any]) -> str | None:
    """Say why a cluster of `/v3/clusters` cannot be used, if it cannot.

    Its state is `active` whenever no condition says otherwise, which includes the time before it has any.
    """
    if cluster.get("state") != "active":
        return f"is {cluster.get('state')}: {cluster.get('transitioningMessage') or 'no reason given'}"
    met = {found.get("type") for found in cluster.get("conditions") or [] if found.get("status") == "True"}
    if missing := [kind for kind in ("Ready", "Connected") if kind not in met]:
        return f"is not {' or '.join(missing)} yet"
    return None
