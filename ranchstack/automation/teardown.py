"""`destroy` of one environment. It works from the state, so it needs no valid settings."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace

from ranchstack.components.errors import Refused
from ranchstack.program.config.project import Project
from ranchstack.program.stacks import StackId

from .applied import Applied
from .backups.last_backups import LastBackups
from .kept import with_kept
from .leftovers import planned_destruction
from .lifting import lifted, obstacles, restore_after_lost_run
from .protection import Protection
from .pulumi_cli.state import Resource, State, name_of, root_of
from .report import LayerReport, Report, Result
from .revocation import revoke_api_tokens
from .runner import Runner
from .selection import require_unused, select
from .step_effects import with_effects
from .stored_tokens import BOOTSTRAP
from .update import Confirm, declined, require_unlocked

_BUCKET = "backups.bucket"
_RKE2_TOKEN_STORE = ("cluster.keys", "cluster.keys-encryption")


def destroy(runner: Runner, project: Project, environment: str, confirm: Confirm | None) -> Report:
    backend, counts = runner.backend, runner.backend.resource_counts()
    stacks = [stack for stack in select(list(counts), runner.options) if counts[stack]]
    require_unused(stacks, [stack for stack, count in counts.items() if count])
    require_unlocked(backend, stacks)
    states = backend.states(stacks)
    restore_after_lost_run(backend, states)
    protected = not _says_disposable(project, environment) or Applied.read(backend, environment, states).was_protected
    newly_protected = [stack for stack, state in states.items() if protected and _retain_backups(state)]

    # The token store is only forgotten, because a new cluster must not find it. A protected bucket stays in the
    # state too, so that the next `up` does.
    allow = {*runner.options.allow, *_RKE2_TOKEN_STORE}
    staying = {stack: [one["urn"] for one in state if _stays(one, allow)] for stack, state in states.items()}
    planned = [planned_destruction(stack, states[stack], keeping=staying[stack]) for stack in reversed(stacks)]
    protection = Protection(states, allow, strict=protected)
    planned = protection.marked(with_effects(with_kept(planned, states, destroying=True), [], allow))
    last_backups = LastBackups.before_destroy(runner, states, protected=protected)
    to_lift = protection.to_lift(planned)
    if problems := [*protection.problems(planned), *last_backups.problems, *obstacles(backend, to_lift)]:
        raise Refused(problems)
    if confirm and stacks and not confirm(Report(environment, "preview", planned)):
        raise declined()

    backups = last_backups.run()
    for stack in newly_protected:
        with backend.editing(stack) as deployment:
            _retain_backups(deployment["resources"])
    partly = [stack for stack in stacks if staying[stack]]
    with lifted(backend, runner.engine, to_lift):
        reports = _destroyed(runner, states, partly)
    for stack in (report.stack for report in reports if report.done and report.stack in partly):
        # Its outputs describe what is gone, and would be read as if it still ran.
        with backend.editing(stack) as deployment:
            root_of(deployment["resources"]).pop("outputs", None)
    return Report(environment, "destroy", with_kept(reports, states, destroying=True), backups=backups)


def _stays(resource: Resource, allow: Collection[str]) -> bool:
    return bool(resource.get("protect") and resource.get("retainOnDelete")) and name_of(resource) not in allow


def _says_disposable(project: Project, environment: str) -> bool:
    with suppress(Refused):  # a file that cannot be read does not say so
        return str(project.written(environment).ours.get("disposable")).lower() == "true"
    return False


def _retain_backups(state: State) -> bool:
    """Give the backups the flags that `up` gives them in a protected environment. Return whether any lacked them."""
    lacking = [
        one
        for one in state
        if not one.get("retainOnDelete")
        and (name_of(one) in _RKE2_TOKEN_STORE or "ranchstack:index:EtcdBackups$aws:s3/" in one["urn"])
    ]
    for resource in lacking:
        resource["retainOnDelete"] = True
        if name_of(resource) == _BUCKET:
            resource["protect"] = True
    return bool(lacking)


def _destroyed(runner: Runner, states: Mapping[StackId, State], partly: list[StackId]) -> list[LayerReport]:
    """Rancher's API tokens can be revoked only between the last of their users and Rancher itself."""
    home = next((stack for stack, state in states.items() if any(one["type"] == BOOTSTRAP for one in state)), None)
    if home is None:
        return runner.destroy(list(states), sparing=partly)
    later = [stack for stack in states if stack == home or stack in home.may_need()]
    users = [stack for stack in states if stack not in later]
    reports = runner.destroy(users, sparing=partly) if users else []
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
    last = runner.destroy(later, sparing=partly)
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
