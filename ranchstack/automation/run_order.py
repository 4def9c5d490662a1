"""The stacks that a `preview` or an `up` covers, in their order."""

from collections.abc import Collection
from dataclasses import dataclass

from ranchstack.program.config.environment import Environment
from ranchstack.program.layers import LAYERS
from ranchstack.program.stacks import StackId, stacks_of, upstream_of

from .options import RunOptions
from .selection import require_unused, select


@dataclass(frozen=True)
class RunOrder:
    """Removal goes backwards: what runs on a cluster goes before the cluster, and what it stood on after."""

    removed_first: list[StackId]
    live: list[StackId]
    removed_last: list[StackId]

    @classmethod
    def of(cls, environment: Environment, deployed: Collection[StackId], options: RunOptions) -> "RunOrder":
        wanted = stacks_of(environment.name, environment.settings)
        unwanted = [stack for stack in deployed if stack not in wanted]
        chosen = select([*wanted, *unwanted], options, lambda stack: upstream_of(stack, environment.settings))
        going = [
            stack for stack in unwanted if stack in chosen or (stack.cluster and set(stack.may_need()) & set(chosen))
        ]
        require_unused(going, unwanted)
        first = [stack for stack in going if LAYERS[str(stack.layer)].per_cluster]
        live = [stack for stack in chosen if stack in wanted]
        return cls(first, live, [stack for stack in going if stack not in first])

    @property
    def stacks(self) -> list[StackId]:
        return [*self.removed_first, *self.live, *self.removed_last]

    @property
    def removed(self) -> list[StackId]:
        return [*self.removed_first, *self.removed_last]

    def only(self, stacks: Collection[StackId]) -> "RunOrder":
        groups = self.removed_first, self.live, self.removed_last
        return RunOrder(*([stack for stack in group if stack in stacks] for group in groups))
