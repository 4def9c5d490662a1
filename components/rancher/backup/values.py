"""Builds the values of the operator's chart that a deployment and a restore share."""

from ...kube.values import Values
from ..settings import RegistrySettings


def registry_values(registry: RegistrySettings | None) -> Values:
    if registry is None:
        return {}
    return {"global": {"cattle": {"systemDefaultRegistry": registry.host}}, "imagePullSecrets": registry.pull_secrets}
