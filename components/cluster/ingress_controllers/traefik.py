"""Describes the Traefik chart."""

from collections.abc import Mapping

from pulumi import Input

from ...kube.values import Values, lookup
from .controller import Controller, spread

_NAME = "traefik"
_REQUESTS = {"cpu": "100m", "memory": "128Mi"}


def _values(replicas: int, annotations: Mapping[str, Input[str]], theirs: Values) -> Values:
    # Kubernetes refuses a budget with both bounds, and a request above its limit.
    has_bound = lookup(theirs, "podDisruptionBudget.minAvailable") is not None
    requests = {name: size for name, size in _REQUESTS.items() if lookup(theirs, f"resources.limits.{name}") is None}
    return {
        "deployment": {"replicas": replicas},
        "ingressClass": {"enabled": True, "isDefaultClass": True, "name": _NAME},
        "service": {
            "annotations": dict(annotations),
            # Azure then probes kube-proxy's health port, not a path that the controller answers with 404.
            "spec": {"externalTrafficPolicy": "Local"},
        },
        # AKS drains every node about once a week, to give it a new image.
        "podDisruptionBudget": {"enabled": True} | ({} if has_bound else {"maxUnavailable": 1}),
        "topologySpreadConstraints": spread({"app.kubernetes.io/name": _NAME}),
        "resources": {"requests": requests},
    }


TRAEFIK = Controller(
    chart=_NAME,
    repository="https://traefik.github.io/charts",
    class_name=_NAME,
    workload=_NAME,
    health_path=None,
    values=_values,
    fixed={
        "nameOverride": "",
        "fullnameOverride": "",
        "namespaceOverride": "",
        "deployment.enabled": True,
        "deployment.kind": "Deployment",
        "ingressClass.enabled": True,
        "ingressClass.name": _NAME,
        "service.enabled": True,
    },
    integers=("deployment.replicas", "autoscaling.minReplicas", "autoscaling.maxReplicas"),
)
