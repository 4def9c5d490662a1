"""What changed behind our back."""

from dataclasses import replace

from ranchstack.program.stacks import StackId

from .rancher_outage import Outage, needs_rancher
from .release_drift import compared_beside, failed, with_steps
from .report import LayerReport, Result, Step
from .runner import Runner
from .stored_tokens import BOOTSTRAP, TOKEN

# `up` replaces these to renew a token, and a refresh finds the same expiry in its own way.
_TOKEN_MAKERS = (BOOTSTRAP, TOKEN, "rancher2:index/customUserToken:CustomUserToken")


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
    """The steps that `up --refresh` would take, less those that unapplied settings explain.

    A refresh alone would raise false alarms: providers fill in outputs that no setting speaks of.
    """
    refreshed = runner.compare(stacks, refresh=True)
    suspects = [layer.stack for layer in refreshed if layer.steps]
    plain = {layer.stack: layer for layer in runner.compare(suspects, refresh=False)}

    def judged(layer: LayerReport) -> LayerReport:
        second = plain.get(layer.stack)
        # Half a preview would make unapplied settings look like drift.
        if second and second.result in (Result.FAILED, Result.SKIPPED):
            return replace(layer, result=Result.FAILED, error=layer.error or second.error, steps=[])
        return _without(layer, second.steps if second else [])

    return list(map(judged, refreshed))


def _without(layer: LayerReport, unapplied: list[Step]) -> LayerReport:
    expected = {(step.urn, step.operation): step.fields for step in unapplied}
    renewed = {step.urn for step in unapplied if step.type in _TOKEN_MAKERS and step.operation == "replace"}
    steps = []
    for step in layer.steps:
        # No refresh changes a provider. One differs here only if it was lent a token.
        if step.urn in renewed or step.type.startswith("pulumi:providers:"):
            continue
        if (step.urn, step.operation) not in expected:
            steps.append(step)
        elif diffs := tuple(diff for diff in step.diffs if diff.path not in expected[step.urn, step.operation]):
            steps.append(replace(step, diffs=diffs))
    return replace(layer, steps=steps, result=Result.UNCHANGED if layer.done and not steps else layer.result)
