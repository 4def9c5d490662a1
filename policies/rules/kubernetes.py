"""Defines the rules for Helm releases, role bindings and retired software."""

import re
from collections.abc import Iterator

from ..record import UNKNOWN, Record, listed
from ..rule import rule
from .rancher import RKE1

_RELEASE = "kubernetes:helm.sh/v3:Release"
_RETIRED_CHARTS = {
    "flux": "Flux v1 was archived in November 2022. Move to generation 2.",
    "helm-operator": "helm-operator was archived in November 2022. Move to generation 2.",
    "ingress-nginx": "ingress-nginx was retired in March 2026. Move to Traefik.",
}


@rule(_RELEASE)
def pinned_chart(release: Record) -> Iterator[str]:
    """Helm releases name one exact chart version."""
    version = release.input("version")
    if version != UNKNOWN and not re.fullmatch(r"v?\d+\.\d+\.\d+([-+][\w.+-]+)?", version or ""):
        yield "the chart has no exact version, so it would move on its own. Pin one."


@rule("kubernetes:rbac.authorization.k8s.io/v1:ClusterRoleBinding")
def no_cluster_admin_token(binding: Record) -> Iterator[str]:
    """No service account is bound to cluster-admin."""
    accounts = [
        one for one in listed(binding.input("subjects")) if one == UNKNOWN or one.get("kind") == "ServiceAccount"
    ]
    if accounts and binding.input("roleRef.name") == "cluster-admin":
        yield "whoever reads this account's token owns the cluster. Give it a narrower role."


@rule(_RELEASE, RKE1)
def no_end_of_life(resource: Record) -> Iterator[str]:
    """Nothing runs that no longer gets security fixes."""
    if resource.input("rkeConfig"):
        yield "RKE1 reached its end of life in July 2025. Move to RKE2."
    elif fix := _RETIRED_CHARTS.get(str(resource.input("chart")).rpartition("/")[2]):
        yield fix
