"""An existing cluster is known only by a secret, so the record of applied settings cannot guard it."""

import base64
import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any
from urllib.parse import urlsplit

from ranchstack.components.cluster.kubeconfigs import current_cluster
from ranchstack.components.errors import Problem
from ranchstack.program.config.environment import Environment
from ranchstack.program.config.settings import SECRET_EFFECTS
from ranchstack.program.outputs import Outputs
from ranchstack.program.request import how_to_allow

from ..outputs import CLUSTER_IDENTIFIER, KUBECONFIG


def problems(environment: Environment, previous: Outputs, allowed: Collection[str]) -> Iterator[Problem]:
    """`previous` are this stack's own outputs."""
    old, new = KUBECONFIG.get(previous), environment.secrets.get("kubeconfig")
    is_existing = CLUSTER_IDENTIFIER.get(previous) == "existing"
    if not (is_existing and old and new) or environment.settings.disposable or "kubeconfig" in allowed:
        return
    before, now = current_cluster(old), current_cluster(new)
    if not _is_same_cluster(before, now):
        harm = SECRET_EFFECTS["kubeconfig"].words
        edit = f"its server, {now['server']}, has another address or CA than the deployed one, so this"
        yield Problem("kubeconfig", f"{edit} {harm}. To go ahead, {how_to_allow('kubeconfig')}.")


def _is_same_cluster(before: Mapping[str, Any], now: Mapping[str, Any]) -> bool:
    """A cluster keeps its CA at a new address. A proxy has one CA for all its clusters, and a path for each."""
    old, new = (urlsplit(cluster["server"]) for cluster in (before, now))
    if old.path.rstrip("/") != new.path.rstrip("/"):
        return False
    if _authorities(before) and _authorities(now):
        return not _authorities(before).isdisjoint(_authorities(now))
    return bool(old.netloc == new.netloc)


def _authorities(cluster: Mapping[str, Any]) -> set[bytes]:
    try:
        bundle = base64.b64decode(cluster.get("certificate-authority-data") or "")
    except ValueError:
        return set()
    return {b"".join(body.split()) for body in re.findall(rb"-----BEGIN CERTIFICATE-----([^-]+)", bundle)}
