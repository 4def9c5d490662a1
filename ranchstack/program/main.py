"""One run of the program under the engine: guards first, then the stack's layers, then its outputs."""

import asyncio
import os
from typing import TYPE_CHECKING

import pulumi

from ranchstack.components.errors import Refused, as_log_message

from . import preflight, request, rollout, run_record
from .adoption import Adoption
from .building import build, in_turns
from .config import passphrase
from .config.configured import configured_environment
from .config.environment import Environment
from .config.project import Project, read_yaml
from .effects import guard
from .effects.change import Change
from .effects.record import from_variable, last_applied
from .effects.recording import record_settings
from .exports import Exports
from .extensions.extension import Extend
from .layers.backups.outputs import RETIRING_CLUSTERS
from .outputs import LIFTED
from .references import StackOutputs
from .registrations import Registrations
from .scope import Scope, results_message
from .stacks import StackId, parts_of, upstream_of
from .unfinished import reason_to_stop, results, unfinished_parts
from .wiring import Wiring

if TYPE_CHECKING:
    from .extensions.runner import Extensions

_NO_ORGANIZATION = "organization"  # what a file or bucket backend calls its only one


async def main(extend: Extend | None = None) -> None:
    stack, scope = StackId.parse(pulumi.get_stack()), Scope.requested()
    previous = await StackOutputs.read(stack)
    exports = Exports(previous)
    try:
        wiring = await _wiring(stack, previous, scope)
        changes = guard.changes(wiring.environment, stack, previous.values, from_variable())
        await _require_safe(wiring, changes)
        # The commands give each turn a run of its own.
        turns = [] if scope or pulumi.runtime.is_dry_run() else _turns(wiring, changes)
        await _build(wiring, exports, extend, turns, for_a_command=scope is not None)
    finally:
        exports.register()
        # The engine stores the outputs before it deletes anything, and the note must outlast the deletions.
        if LIFTED.is_in(previous.values):
            pulumi.export(LIFTED.name, LIFTED.of(previous.values))


async def _wiring(stack: StackId, previous: StackOutputs, scope: Scope | None) -> Wiring:
    environment = configured_environment(stack)
    _check_where_state_goes(environment, previous)
    for warning in environment.warnings_of(stack):
        pulumi.log.warn(str(warning))
    upstream = await asyncio.gather(*map(StackOutputs.read, upstream_of(stack, environment.settings)))
    for outputs in upstream:
        outputs.require_readable()
    return Wiring(environment, stack, previous, {str(outputs.stack.layer): outputs for outputs in upstream}, scope)


async def _require_safe(wiring: Wiring, changes: list[Change]) -> None:
    if problems := await preflight.problems(wiring, changes):
        if not (pulumi.runtime.is_dry_run() and os.environ.get(request.REPORT_GUARDS)):
            raise Refused(problems)
        pulumi.log.warn(as_log_message(problems))


def _turns(wiring: Wiring, changes: list[Change]) -> list[rollout.Turn]:
    environment, outputs = wiring.environment, wiring.previous.values
    deployed = last_applied(environment, wiring.stack, outputs, from_variable())
    return rollout.turns(environment.settings, changes, outputs, deployed)


async def _build(
    wiring: Wiring, exports: Exports, extend: Extend | None, turns: list[rollout.Turn], *, for_a_command: bool
) -> None:
    """Build the stack's parts, and fill in `exports`. Raise unless the engine may delete what was not registered."""
    environment, scope = wiring.environment, wiring.scope
    adoption = Adoption(environment.settings.adopt, wiring.previous.values)
    registrations = Registrations()
    extensions = None if extend is None else _extensions(wiring, extend)
    parts = list(filter(wiring.stack.holds, parts_of(environment.settings)))
    stops = await wiring.build(parts, in_turns(extensions.build if extensions else build, turns))
    wiring.exports |= adoption.exports()
    applied = record_settings(wiring, registrations)
    (exports.succeeded if wiring.may_delete else exports.stopped)(wiring)

    has_own_code, fingerprints = Project.around(environment.folder).has_own_code, run_record.Record()
    # An import, or a cluster's key that outlives it, leaves work for the next run, though its inputs are the same.
    repeatable = not (adoption.imports_now or RETIRING_CLUSTERS.is_in(wiring.exports))
    if (all_succeeded := await registrations.all_succeed()) and repeatable:
        if wiring.may_delete and not scope.left_out:
            fingerprints |= run_record.of_stack(wiring, registrations.seen, extensions.digest if extensions else None)
        if wiring.stack.has_only_clusters and not has_own_code:
            fingerprints |= run_record.of_parts(wiring, registrations.seen, applied - wiring.stops.keys())
    unfinished = unfinished_parts(wiring, {*scope.turn, *(part for turn in turns for part in turn.parts)})
    # A project's own callback can register a resource later still, and only the history shows whether that failed.
    exports.record(unfinished, fingerprints, stamp=for_a_command and all_succeeded and not has_own_code)
    exports.ended_early(all_succeeded and not wiring.may_delete)
    if not wiring.may_delete:
        if for_a_command:
            ended = dict.fromkeys(parts, "done") | results(wiring)
            pulumi.log.info(results_message({part: ended[part] for part in parts if part not in scope.left_out}))
        raise reason_to_stop(stops)


def _extensions(wiring: Wiring, extend: Extend) -> "Extensions":
    from .extensions.runner import Extensions, problem_with

    if problem := problem_with(extend):
        raise Refused.because("extend", problem)
    return Extensions(wiring, extend)


def _check_where_state_goes(environment: Environment, previous: StackOutputs) -> None:
    """Check the organization and the passphrase. The commands do so earlier, but plain `pulumi` does not."""
    stack, wanted, actual = previous.stack, environment.settings.organization, pulumi.get_organization()
    if wanted and actual and actual.lower() not in (wanted.lower(), _NO_ORGANIZATION):
        raise Refused.because(
            "organization", f"is {wanted}, but this stack is in {actual}. Use `--stack {wanted}/{stack}`."
        )
    file = Project(environment.folder).settings_file(environment.name)
    if passphrase.is_empty(os.environ, environment.folder) and file.exists() and "encryptionsalt" in read_yaml(file):
        if not previous.values:
            raise passphrase.refusal([stack])
        pulumi.log.warn(str(passphrase.WARNING))
