from collections.abc import Callable, Mapping
from dataclasses import dataclass

from pulumi import Input

from ...kube.values import Values


@dataclass(frozen=True, kw_only=True)
class Controller:
    """All that differs from one ingress controller to the next."""

    chart: str
    """Also names the release and its namespace, and is the `app.kubernetes.io/name` of its pods."""
    repository: str
    class_name: str
    workload: str
    """The name of its Deployment and of its Service."""
    health_path: str | None
    """What answers 200 on the Service's own ports. `None` where a cloud probes those ports by TCP."""
    values: Callable[[int, Mapping[str, Input[str]], Values], Values]
    """Given the replicas, the Service's annotations, and the user's values, which will go over the result."""
    fixed: Mapping[str, object]
    """The values that the names above rest on."""
    integers: tuple[str, ...]


def spread(labels: Mapping[str, str]) -> list[Values]:
    """Return constraints that keep the pods apart, so that one drain or one zone does not take them all."""
    return [
        {
            "topologyKey": key,
            "maxSkew": 1,
            # A cluster with one node, or no zones, must still run every replica.
            "whenUnsatisfiable": "ScheduleAnyway",
            "labelSelector": {"matchLabels": dict(labels)},
            # Or the pods that a rollout is about to remove would count.
            "matchLabelKeys": ["pod-template-hash"],
        }
        for key in ("kubernetes.io/hostname", "topology.kubernetes.io/zone")
    ]
