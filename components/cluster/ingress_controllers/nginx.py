"""Describes the ingress-nginx chart."""

from collections.abc import Mapping

from pulumi import Input

from ...kube.values import Values
from .controller import Controller, spread

_CLASS = "nginx"


def _values(replicas: int, annotations: Mapping[str, Input[str]], _: Values) -> Values:
    # The chart has requests of its own, and a disruption budget from two replicas up.
    return {
        "controller": {
            "replicaCount": replicas,
            "ingressClassResource": {"enabled": True, "default": True, "name": _CLASS},
            "service": {"annotations": dict(annotations), "externalTrafficPolicy": "Local"},
            "topologySpreadConstraints": spread(
                {"app.kubernetes.io/name": "ingress-nginx", "app.kubernetes.io/component": "controller"}
            ),
        }
    }


NGINX = Controller(
    chart="ingress-nginx",
    repository="https://kubernetes.github.io/ingress-nginx",
    class_name=_CLASS,
    workload="ingress-nginx-controller",
    # Its ports declare an application protocol, so without the policy Local a cloud would ask for / and get 404.
    health_path="/healthz",
    values=_values,
    fixed={
        "nameOverride": "",
        "fullnameOverride": "",
        "namespaceOverride": "",
        "controller.name": "controller",
        "controller.kind": "Deployment",
        "controller.ingressClassResource.enabled": True,
        "controller.ingressClassResource.name": _CLASS,
        "controller.service.enabled": True,
        "controller.service.external.enabled": True,
    },
    integers=(
        "controller.replicaCount",
        "controller.autoscaling.minReplicas",
        "controller.autoscaling.maxReplicas",
    ),
)
