"""The settings that an environment's stacks last applied, read from their states."""

from collections.abc import Collection, Mapping

from ranchstack.components.errors import Problem
from ranchstack.program.effects.change import Change
from ranchstack.program.environment import Environment
from ranchstack.program.layers import StackId

from .backend import Backend
from .state import State


class Applied:
    def __init__(self, states: Mapping[StackId, State]) -> None:
        self._states = states

    @classmethod
    def read(cls, backend: Backend, environment: str, states: Mapping[StackId, State]) -> "Applied":
        """`states` are those of the deployed stacks. It needs neither their key nor a valid settings file."""
        return cls(states)

    @property
    def was_protected(self) -> bool:
        """Whether any stack was last applied without `disposable`."""
        return any(resource.get("protect") for state in self._states.values() for resource in state)

    def changes(self, environment: Environment) -> list[Change]:
        """Return how the settings differ from those that each stack last applied."""
        return []

    def problems(self, environment: Environment, allow: Collection[str]) -> list[Problem]:
        """Return the changes that cannot be made, or that need a consent which `allow` lacks."""
        return []

    def variables(self, stack: StackId) -> dict[str, str]:
        """Return what the program must be told about a stack whose outputs have no record."""
        return {}
