"""Finds drift: the changes that were made outside Pulumi."""

from dataclasses import replace

from ranchstack.program.layers.backups.outputs import SNAPSHOTS
from ranchstack.program.layers.cluster.outputs import MANAGEMENT
from ranchstack.program.layers.downstream.outputs import DOWNSTREAM
from ranchstack.program.stacks import StackId

from .rancher_credentials import needs_rancher
from .rancher_outage import Outage
from .release_drift import compared_beside, failed, with_steps
from .report import LayerReport, Result, Step
from .resource_types import PROVIDER_PREFIX, RENEWED_TOKENS
from .runner import Runner

_WITH_CLOUD_PROVIDERS = (SNAPSHOTS.layer, MANAGEMENT.layer, DOWNSTREAM.layer)
# Of the places that --parallel gives. Such a stack takes about as much memory as four that only install Flux.
_PLACES_OF_A_LARGE_STACK = 4


def find_drift(runner: Runner, stacks: list[StackId], deployed: list[StackId]) -> list[LayerReport]:
    """Compare the resources of `stacks`, and the objects in their Helm releases. Nothing is written."""
    if outage := Outage.find(runner, deployed, stacks):
        compared = {one.stack: one for one in drifted(runner, [one for one in stacks if not needs_rancher(one)])}
        layers = [compared.get(stack) or outage.not_compared(stack) for stack in stacks]
        comparisons = outage.comparisons
    else:
        layers, comparisons = compared_beside(runner, stacks, lambda: drifted(runner, stacks))

    def completed(layer: LayerReport) -> LayerReport:
        errors = [one.error for one in comparisons if one.error and one.release.stack == layer.stack]
        return failed(with_steps(layer, comparisons), errors)

    return list(map(completed, layers))


def drifted(runner: Runner, stacks: list[StackId]) -> list[LayerReport]:
    """Return the steps that `up --refresh` would take, without those that unapplied settings explain.

    A refresh alone would raise false alarms: providers fill in outputs that no setting mentions.
    """
    refreshed = _refreshed(runner, stacks)
    suspects = [layer.stack for layer in refreshed if layer.steps]
    plain = {layer.stack: layer for layer in runner.compare(suspects, refresh=False)}

    def drift_only(layer: LayerReport) -> LayerReport:
        second = plain.get(layer.stack)
        # An incomplete preview would make unapplied settings look like drift.
        if second and second.result in (Result.FAILED, Result.SKIPPED):
            return replace(layer, result=Result.FAILED, error=layer.error or second.error, steps=[])
        return _without(layer, second.steps if second else [])

    return list(map(drift_only, refreshed))


def _refreshed(runner: Runner, stacks: list[StackId]) -> list[LayerReport]:
    """Preview with a refresh, which starts each provider twice. Stacks with a cloud's providers take turns."""
    large = [stack for stack in stacks if stack.layer in _WITH_CLOUD_PROVIDERS]
    at_once = max(runner.options.parallel // _PLACES_OF_A_LARGE_STACK, 1) if large else 1
    turns = [large[first : first + at_once] for first in range(0, len(large), at_once)]
    turns.append([stack for stack in stacks if stack not in large])
    layers = {layer.stack: layer for turn in turns for layer in runner.compare(turn, refresh=True)}
    return [layers[stack] for stack in stacks]


def _without(layer: LayerReport, unapplied: list[Step]) -> LayerReport:
    expected = {(step.urn, step.operation): step.fields for step in unapplied}
    # A refresh finds the same expiry in its own way.
    renewed = {step.urn for step in unapplied if step.type in RENEWED_TOKENS and step.operation == "replace"}
    steps = []
    for step in layer.steps:
        # No refresh changes a provider. One differs here only if it was given a substitute token.
        if step.urn in renewed or step.type.startswith(PROVIDER_PREFIX):
            continue
        if (step.urn, step.operation) not in expected:
            steps.append(step)
        elif diffs := tuple(diff for diff in step.diffs if diff.path not in expected[step.urn, step.operation]):
            steps.append(replace(step, diffs=diffs))
    return replace(layer, steps=steps, result=Result.UNCHANGED if layer.done and not steps else layer.result)
