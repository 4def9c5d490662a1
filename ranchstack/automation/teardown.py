"""`destroy` of one environment. It works from the state, so it needs no valid settings."""

from collections.abc import Mapping
from dataclasses import replace

from ranchstack.program.layers import StackId

from .protection import Protection
from .report import LayerReport, Report, Result
from .revocation import revoke_api_tokens
from .runner import Runner
from .selection import require_unused, select
from .state import State, root_of
from .stored_tokens import BOOTSTRAP
from .update import Confirm, declined, require_unlocked


def destroy(runner: Runner, environment: str, confirm: Confirm | None) -> Report:
    counts = runner.backend.resource_counts()
    doomed = [stack for stack in select(list(counts), runner.options) if counts[stack]]
    require_unused(doomed, [stack for stack, count in counts.items() if count])
    require_unlocked(runner.backend, doomed)
    states = runner.backend.states(doomed)
    protection = Protection(runner.backend, states, runner.options.allow)
    protection.require_consent_to_destroy()
    protection.let_go_of_retained()
    partly = list(filter(protection.stays_in_state, doomed))
    with protection.lifted():
        if confirm and doomed:
            plan = Report(environment, "preview", runner.destroy(doomed, planning=True, sparing=partly))
            if not plan.ok:
                return plan
            if not confirm(plan):
                raise declined()
        reports = _destroyed(runner, states, partly)
    for stack in (report.stack for report in reports if report.done and report.stack in partly):
        # Its outputs describe what is gone, and would be read as if it still ran.
        with runner.backend.editing(stack) as deployment:
            root_of(deployment["resources"]).pop("outputs", None)
    return Report(environment, "destroy", [replace(one, kept=protection.kept(one.stack)) for one in reports])


def _destroyed(runner: Runner, states: Mapping[StackId, State], partly: list[StackId]) -> list[LayerReport]:
    """Rancher's API tokens can be revoked only between the last of their users and Rancher itself."""
    home = next((stack for stack, state in states.items() if any(one["type"] == BOOTSTRAP for one in state)), None)
    if home is None:
        return runner.destroy(list(states), planning=False, sparing=partly)
    later = [stack for stack in states if stack == home or stack in home.may_need()]
    users = [stack for stack in states if stack not in later]
    reports = runner.destroy(users, planning=False, sparing=partly) if users else []
    if unfinished := ", ".join(str(report.stack) for report in reports if not report.done):
        error = f"{unfinished} did not finish."
        return reports + [LayerReport(stack, Result.SKIPPED, error=error) for stack in reversed(later)]
    parts: list[LayerReport] = []
    for providers in _token_users(states[home]):
        parts += runner.destroy_part(home, providers)
        if not parts[-1].done:
            break
    if all(part.done for part in parts) and not runner.engine.interrupted.is_set():
        warnings = revoke_api_tokens(runner.backend, runner.engine, home)
    else:  # the whole stack's run meets the same error, unless only a targeted one does
        warnings = ["Rancher's API tokens were not revoked, because the clusters could not be removed first."]
    last = runner.destroy(later, planning=False, sparing=partly)
    return reports + [_with_parts(report, parts, warnings) if report.stack == home else report for report in last]


def _token_users(state: State) -> list[list[str]]:
    """Return the providers that sign in with Rancher's tokens, in groups that must be destroyed one after another.

    In one targeted run the engine would close a cluster's Kubernetes provider before it had used it.
    """
    in_rancher = {one["urn"] for one in state if one["type"].startswith("rancher2:")}
    kubernetes = [
        one["urn"]
        for one in state
        if one["type"] == "pulumi:providers:kubernetes" and in_rancher.intersection(one.get("dependencies") or [])
    ]
    rancher = [one["urn"] for one in state if one.get("inputs", {}).get("tokenKey")]
    return [group for group in (kubernetes, rancher) if group]


def _with_parts(report: LayerReport, parts: list[LayerReport], warnings: list[str]) -> LayerReport:
    runs = [*parts, report]
    return replace(
        report,
        steps=[step for run in runs for step in run.steps],
        seconds=sum(run.seconds for run in runs),
        warnings=[*(warning for run in runs for warning in run.warnings), *warnings],
    )
