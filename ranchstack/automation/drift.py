"""What changed behind our back."""

from dataclasses import replace

from ranchstack.program.layers import StackId

from .report import LayerReport, Result, Step
from .runner import Runner
from .stored_tokens import BOOTSTRAP, TOKEN

# `up` replaces these to renew a token, and a refresh finds the same expiry in its own way.
_TOKEN_MAKERS = (BOOTSTRAP, TOKEN, "rancher2:index/customUserToken:CustomUserToken")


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
        elif fields := tuple(field for field in step.fields if field not in expected[step.urn, step.operation]):
            steps.append(replace(step, fields=fields))
    return replace(layer, steps=steps, result=Result.UNCHANGED if layer.done and not steps else layer.result)
