"""An existing cluster is known only by a secret, so the record of applied settings cannot guard it."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from ranchstack.components.cluster.kubeconfigs import current_cluster
from ranchstack.components.errors import Problem

from ..consent import how_to_give
from ..environment import Environment
from ..published import MANAGEMENT
from ..settings import SECRET_EFFECTS


def problems(environment: Environment, previous: Mapping[str, Any], allowed: Collection[str]) -> Iterator[Problem]:
    """`previous` are this stack's own outputs."""
    old, new = previous.get(MANAGEMENT.keys["kubeconfig"]), environment.secrets.get("kubeconfig")
    is_existing = previous.get(MANAGEMENT.keys["identifier"]) == "existing"
    if not (is_existing and old and new) or environment.settings.disposable or "kubeconfig" in allowed:
        return
    before, now = current_cluster(old), current_cluster(new)
    # One cluster can get a new address, or a new CA. Both at once mean another cluster.
    ca = before.get("certificate-authority-data")
    if before["server"] != now["server"] and not (ca and ca == now.get("certificate-authority-data")):
        harm = SECRET_EFFECTS["kubeconfig"].words
        edit = f"going from {before['server']} to {now['server']}"
        yield Problem("kubeconfig", f"{edit} {harm}. To go ahead, {how_to_give('kubeconfig')}.")
