"""What a preview showed, and the `up` that followed did not do."""

from collections.abc import Sequence
from dataclasses import replace

from .removals import REMOVALS
from .report import LayerReport, Step


def with_unapplied(previewed: Sequence[LayerReport], done: Sequence[LayerReport]) -> list[LayerReport]:
    """Return the layers of `done`, each with the steps of its preview that were not applied."""
    planned = {layer.stack: layer.steps for layer in previewed}

    def completed(layer: LayerReport) -> LayerReport:
        left = [step for step in planned.get(layer.stack, []) if _is_left(step, layer)]
        return replace(layer, unapplied=[*left, *layer.unapplied])

    return list(map(completed, done))


def _is_left(step: Step, layer: LayerReport) -> bool:
    if _identity(step) in map(_identity, layer.steps):
        return False
    # A preview shows an update for a value that it does not know yet, which may turn out to be the same.
    return step.operation in REMOVALS or not (layer.done or step.urn in layer.registered)


def _identity(step: Step) -> tuple[str, str, bool]:
    return step.type, step.name, step.operation in REMOVALS
