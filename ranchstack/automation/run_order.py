"""The stacks that a `preview` or an `up` covers, in their order."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from ranchstack.components.errors import Problem, Refused
from ranchstack.components.settings import name_hint
from ranchstack.program.config.environment import Environment
from ranchstack.program.layers import LAYERS
from ranchstack.program.stacks import Part, StackId, parts_of, stacks_of, upstream_of

from .options import RunOptions
from .ownership import parts_by_urn
from .pulumi_cli.state import State
from .selection import named_clusters, require_unused, select, with_neighbours


@dataclass(frozen=True)
class RunOrder:
    """The stacks to update, between those that are removed before the update and those that are removed after it.

    What runs on a cluster must go before the update deletes that cluster. A bucket or a management cluster must stay
    until the update has stopped using it.
    """

    removed_first: list[StackId]
    live: list[StackId]
    removed_last: list[StackId]
    whole: frozenset[StackId]
    """The stacks of which every part runs."""
    parts: frozenset[Part] = frozenset()
    """The parts that --layer has chosen in the other stacks."""

    @classmethod
    def of(cls, environment: Environment, deployed: Collection[StackId], options: RunOptions) -> "RunOrder":
        settings = environment.settings
        wanted = stacks_of(environment.name, settings)
        unwanted = [stack for stack in deployed if stack not in wanted]
        # A stack that has left the settings is removed whole, so only its own name chooses it.
        choices = [*wanted, *(stack for stack in unwanted if stack.cluster)]
        named = {part for part in named_clusters(options.layers) if any(stack.holds(part) for stack in choices)}
        layers = [name for name in options.layers if Part.parse(name) not in named]
        whole = (
            select([*wanted, *unwanted], replace(options, layers=layers), lambda stack: upstream_of(stack, settings))
            if layers or not named
            else []
        )
        parts = with_neighbours(named, parts_of(settings), options)
        chosen = {*whole, *(stack for stack in choices if any(map(stack.holds, parts)))}

        def is_on_a_chosen_cluster(stack: StackId) -> bool:
            own = Part(str(stack.layer), stack.cluster)
            return bool(stack.cluster) and (not set(whole).isdisjoint(stack.may_need()) or any(map(own.reads, named)))

        to_remove = [stack for stack in unwanted if stack in chosen or is_on_a_chosen_cluster(stack)]
        require_unused(to_remove, unwanted)
        first = [stack for stack in to_remove if _runs_on_clusters(stack)]
        last = [stack for stack in to_remove if stack not in first]
        live = [stack for stack in wanted if stack in chosen]
        return cls(first, live, last, frozenset([*whole, *to_remove]), frozenset(parts))

    def covers(self, part: Part) -> bool:
        return part in self.parts or any(stack.holds(part) for stack in self.whole)

    def require_known(self, wanted: Collection[Part], states: Mapping[StackId, State]) -> None:
        """Refuse a cluster that neither the settings nor the state has."""
        stored = (part for state in states.values() if self.parts for part in parts_by_urn(state).values())
        known = sorted(str(part) for part in {*wanted, *stored} if part.cluster)
        if unknown := sorted(name for part in self.parts if part.cluster and (name := str(part)) not in known):
            raise Refused(Problem("--layer", f"there is no {name}. {name_hint(name, known)}") for name in unknown)

    @property
    def stacks(self) -> list[StackId]:
        return [*self.removed_first, *self.live, *self.removed_last]

    @property
    def removed(self) -> list[StackId]:
        return [*self.removed_first, *self.removed_last]

    def only(self, stacks: Collection[StackId]) -> "RunOrder":
        groups = self.removed_first, self.live, self.removed_last
        first, live, last = ([stack for stack in group if stack in stacks] for group in groups)
        return replace(self, removed_first=first, live=live, removed_last=last)


def _runs_on_clusters(stack: StackId) -> bool:
    """Return whether its layer is one with a part for each cluster, or depends on such a layer."""
    part = Part(str(stack.layer), stack.cluster)
    return any(name == part.layer or part.depends_on(name) for name, layer in LAYERS.items() if layer.per_cluster)
