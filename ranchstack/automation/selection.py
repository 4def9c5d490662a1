"""Which stacks a run covers."""

from collections.abc import Callable, Sequence

from ranchstack.components.errors import Problem, Refused
from ranchstack.program.layers import LAYERS
from ranchstack.program.stacks import Part, StackId

from .options import RunOptions


def select(
    stacks: Sequence[StackId], options: RunOptions, needs: Callable[[StackId], list[StackId]] = StackId.may_need
) -> list[StackId]:
    if not options.layers:
        return list(stacks)
    names = {stack: {stack.layer, f"{stack.layer}.{stack.cluster}"} for stack in stacks if stack.layer}
    known = ", ".join(str(stack).partition(".")[2] for stack in names)
    fix = f"Choose from: {known}." if known else "Only a split environment has a stack for each layer."
    if unknown := [layer for layer in options.layers if not any(layer in ours for ours in names.values())]:
        if any(not LAYERS[part.layer].stack_per_cluster for part in named_clusters(unknown)):
            fix += " Only `preview` and `up` take one such cluster. To delete it, remove its settings and run `up`."
        raise Refused(Problem("--layer", f"there is no stack for {layer}. {fix}") for layer in unknown)
    chosen = named = {stack for stack, ours in names.items() if ours.intersection(options.layers)}
    if options.with_upstream:
        chosen = chosen | _reachable(named, needs)
    if options.with_consumers:
        chosen = chosen | _reachable(named, lambda stack: [other for other in stacks if stack in needs(other)])
    return [stack for stack in stacks if stack in chosen]


def _reachable(stacks: set[StackId], neighbours: Callable[[StackId], list[StackId]]) -> set[StackId]:
    """Return `stacks` and every stack that can be reached from them."""
    wider = stacks.union(*map(neighbours, stacks))
    return stacks if wider == stacks else _reachable(wider, neighbours)


def consumers(stack: StackId, among: Sequence[StackId]) -> list[StackId]:
    return [other for other in among if stack in other.may_need()]


def require_unused(to_delete: Sequence[StackId], deployed: Sequence[StackId]) -> None:
    if problems := [
        Problem(str(stack), f"is still used by {', '.join(users)}. Destroy that first.")
        for stack in to_delete
        if (users := [str(user) for user in consumers(stack, deployed) if user not in to_delete])
    ]:
        raise Refused(problems)


def named_clusters(layers: Sequence[str]) -> set[Part]:
    """Return the values of --layer that name one cluster's part, such as downstream.east."""
    parts = map(Part.parse, layers)
    return {part for part in parts if part.cluster and part.layer in LAYERS and LAYERS[part.layer].per_cluster}


def with_neighbours(named: set[Part], parts: Sequence[Part], options: RunOptions) -> set[Part]:
    """Return `named`, with those of `parts` that --with-upstream and --with-consumers add."""
    upstream = (other for other in parts if options.with_upstream and any(part.reads(other) for part in named))
    consumers = (other for other in parts if options.with_consumers and any(map(other.reads, named)))
    return {*named, *upstream, *consumers}
