"""Changes of `protect` and `retainOnDelete`, which the engine reports as no change."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ranchstack.program.stacks import StackId

from .pulumi_cli.state import State, name_of
from .report import Diff, LayerReport, Step


def with_stored_protection(layers: Sequence[LayerReport], states: Mapping[StackId, State]) -> list[LayerReport]:
    """Return the layers with those changes as steps or diffs.

    `states` are from before any protection was lifted. The engine's own old values may be those of an unprotected copy.
    """
    return [_completed(layer, states.get(layer.stack, [])) for layer in layers]


def _completed(layer: LayerReport, state: State) -> LayerReport:
    steps = list(layer.steps)
    positions = {step.urn: index for index, step in enumerate(steps)}
    for resource in (one for one in state if not one.get("delete")):
        urn = resource["urn"]
        options = layer.registered.get(urn, {})
        diffs = tuple(
            Diff(key, not wanted, wanted) for key, wanted in options.items() if wanted != bool(resource.get(key))
        )
        if diffs and urn in positions:
            step = steps[positions[urn]]
            steps[positions[urn]] = replace(step, diffs=(*step.diffs, *diffs))
        elif diffs:
            operation = "protect" if all(diff.new for diff in diffs) else "unprotect"
            steps.append(Step(operation, resource["type"], name_of(resource), urn, diffs))
    return layer.with_steps(steps)
