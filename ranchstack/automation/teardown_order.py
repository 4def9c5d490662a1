"""The order of a `destroy`. Rancher's API tokens are revoked after their last user has gone, and before Rancher."""

from collections.abc import Mapping
from dataclasses import replace

from ranchstack.program.stacks import StackId

from .pulumi_cli.state import State
from .report import LayerReport, Result
from .resource_types import BOOTSTRAP, KUBERNETES_PROVIDER
from .revocation import revoke_api_tokens
from .runner import Runner


def destroy_in_order(runner: Runner, states: Mapping[StackId, State], partly: list[StackId]) -> list[LayerReport]:
    """Destroy the stacks of `states`. Those in `partly` keep their protected resources."""
    rancher_stack = next(
        (stack for stack, state in states.items() if any(one["type"] == BOOTSTRAP for one in state)), None
    )
    if rancher_stack is None:
        return runner.destroy(list(states), keep_protected=partly)
    later = [stack for stack in states if stack == rancher_stack or stack in rancher_stack.may_need()]
    users = [stack for stack in states if stack not in later]
    reports = runner.destroy(users, keep_protected=partly) if users else []
    if unfinished := ", ".join(str(report.stack) for report in reports if not report.done):
        error = f"{unfinished} did not finish."
        return reports + [LayerReport(stack, Result.SKIPPED, error=error) for stack in reversed(later)]
    parts: list[LayerReport] = []
    for providers in _token_users(states[rancher_stack]):
        parts += runner.destroy_part(rancher_stack, providers)
        if not parts[-1].done:
            break
    if all(part.done for part in parts) and not runner.engine.interrupted.is_set():
        warnings = revoke_api_tokens(runner.backend, runner.engine, rancher_stack)
    else:  # the whole stack's run will report the same error, unless it occurs only in a targeted run
        warnings = ["Rancher's API tokens were not revoked, because the clusters could not be removed first."]
    last = runner.destroy(later, keep_protected=partly)
    return reports + [
        _with_parts(report, parts, warnings) if report.stack == rancher_stack else report for report in last
    ]


def _token_users(state: State) -> list[list[str]]:
    """Return the providers that sign in with Rancher's tokens, in groups that must be destroyed one after another.

    In one targeted run the engine would close a cluster's Kubernetes provider before it had used it.
    """
    in_rancher = {one["urn"] for one in state if one["type"].startswith("rancher2:")}
    kubernetes = [
        one["urn"]
        for one in state
        if one["type"] == KUBERNETES_PROVIDER and in_rancher.intersection(one.get("dependencies") or [])
    ]
    rancher = [one["urn"] for one in state if one.get("inputs", {}).get("tokenKey")]
    return [group for group in (kubernetes, rancher) if group]


def _with_parts(report: LayerReport, parts: list[LayerReport], warnings: list[str]) -> LayerReport:
    """Return one report for a stack's targeted runs and its final run."""
    runs = [*parts, report]
    return replace(
        report,
        steps=[step for run in runs for step in run.steps],
        seconds=sum(run.seconds for run in runs),
        warnings=[*(warning for run in runs for warning in run.warnings), *warnings],
    )
