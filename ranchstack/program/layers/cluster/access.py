"""How a guard reaches the management cluster."""

from ranchstack.program.config.environment import Environment
from ranchstack.program.outputs import Outputs

from . import cluster_kind


def known_kubeconfig(environment: Environment, outputs: Outputs) -> str | None:
    """Return the management cluster's kubeconfig, if it is known before the run."""
    kind = cluster_kind(environment.settings)
    return kind.kubeconfig(environment, outputs) if kind else None
