"""Chooses the runner of an environment's jobs. GitHub's standard runners have no fixed address and are in no VPC."""

from ranchstack.components.errors import Problem
from ranchstack.program.config.environment import Environment, environment_variable
from ranchstack.program.layers.cluster import cluster_kind

STANDARD = "ubuntu-latest"
_SHARED_VARIABLE = "RANCHSTACK_RUNNER"


def chosen_label(environment: Environment) -> str:
    """Return the expression for the runner label in the repository's variables. It is empty if none is set."""
    return f"vars.{_own_variable(environment)} || vars.{_SHARED_VARIABLE}"


def unreachable(environment: Environment) -> Problem | None:
    """Return why a standard runner cannot deploy this environment, or None if it can."""
    kind = cluster_kind(environment.settings)
    if not kind or not kind.network_restrictions:
        return None
    return Problem(
        kind.network_restrictions[0],
        f"GitHub's standard runners cannot reach {environment.name}. Set the repository variable "
        f"{_own_variable(environment)} or {_SHARED_VARIABLE} to the label of a runner that can.",
    )


def _own_variable(environment: Environment) -> str:
    return environment_variable(_SHARED_VARIABLE, environment.name)
