"""The stacks that a `preview` or an `up` covers, in their order."""

from collections.abc import Collection
from dataclasses import dataclass

from ranchstack.program.config.environment import Environment
from ranchstack.program.layers import LAYERS
from ranchstack.program.stacks import Part, StackId, stacks_of, upstream_of

from .options import RunOptions
from .selection import require_unused, select


@dataclass(frozen=True)
class RunOrder:
    """The stacks to update, between those that are removed before the update and those that are removed after it.

    What runs on a cluster must go before the update deletes that cluster. A bucket or a management cluster must stay
    until the update has stopped using it.
    """

    removed_first: list[StackId]
    live: list[StackId]
    removed_last: list[StackId]

    @classmethod
    def of(cls, environment: Environment, deployed: Collection[StackId], options: RunOptions) -> "RunOrder":
        wanted = stacks_of(environment.name, environment.settings)
        unwanted = [stack for stack in deployed if stack not in wanted]
        chosen = select([*wanted, *unwanted], options, lambda stack: upstream_of(stack, environment.settings))
        to_remove = [
            stack for stack in unwanted if stack in chosen or (stack.cluster and set(stack.may_need()) & set(chosen))
        ]
        require_unused(to_remove, unwanted)
        first = [stack for stack in to_remove if _runs_on_clusters(stack)]
        live = [stack for stack in chosen if stack in wanted]
        return cls(first, live, [stack for stack in to_remove if stack not in first])

    @property
    def stacks(self) -> list[StackId]:
        return [*self.removed_first, *self.live, *self.removed_last]

    @property
    def removed(self) -> list[StackId]:
        return [*self.removed_first, *self.removed_last]

    def only(self, stacks: Collection[StackId]) -> "RunOrder":
        groups = self.removed_first, self.live, self.removed_last
        return RunOrder(*([stack for stack in group if stack in stacks] for group in groups))


def _runs_on_clusters(stack: StackId) -> bool:
    """Return whether its layer is one with a part for each cluster, or depends on such a layer."""
    part = Part(str(stack.layer), stack.cluster)
    return any(name == part.layer or part.depends_on(name) for name, layer in LAYERS.items() if layer.per_cluster)
