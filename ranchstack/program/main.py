"""One run of the program under the engine: guards first, then the stack's layers, then its outputs."""

import asyncio
import os
from typing import TYPE_CHECKING

import pulumi

from ranchstack.components.errors import WAITING, Refused, Waiting, as_log_message

from . import preflight, request
from .adoption import Adoption
from .building import build
from .config import passphrase
from .config.configured import configured_environment
from .config.environment import Environment
from .config.project import Project, read_yaml
from .effects.recording import record_settings
from .exports import Exports
from .extensions.extension import Extend
from .fingerprint import Registrations
from .outputs import LIFTED, WAITING_FOR, Pause
from .references import StackOutputs, UpstreamPending
from .stacks import StackId, parts_of, upstream_of
from .wiring import Wiring

if TYPE_CHECKING:
    from .extensions.runner import Extensions

_NO_ORGANIZATION = "organization"  # what a file or bucket backend calls its only one


async def main(extend: Extend | None = None) -> None:
    stack = StackId.parse(pulumi.get_stack())
    previous = await StackOutputs.read(stack)
    exports = Exports(previous)
    try:
        wiring = await _guarded_wiring(stack, previous)
        adoption = Adoption(wiring.environment.settings.adopt, previous.values)
        registrations = Registrations()
        extensions = None if extend is None else _extensions(wiring, extend)
        parts = list(filter(stack.holds, parts_of(wiring.environment.settings)))
        stops = await wiring.build(parts, extensions.build if extensions else build)
        wiring.exports |= adoption.exports()
        record_settings(wiring, registrations)
        if stops:
            exports.stopped(wiring)
            raise _reason_to_stop(stops)
        exports.succeeded(
            wiring, registrations, extensions.digest if extensions else None, imports_now=adoption.imports_now
        )
    finally:
        exports.register()
        # The engine stores the outputs before it deletes anything, and the note must outlast the deletions.
        if LIFTED.is_in(previous.values):
            pulumi.export(LIFTED.name, LIFTED.of(previous.values))


async def _guarded_wiring(stack: StackId, previous: StackOutputs) -> Wiring:
    environment = configured_environment(stack)
    _check_where_state_goes(environment, previous)
    for warning in environment.warnings_of(stack):
        pulumi.log.warn(str(warning))
    upstream = await asyncio.gather(*map(StackOutputs.read, upstream_of(stack, environment.settings)))
    for outputs in upstream:
        outputs.require_readable()
    if problems := await preflight.problems(environment, previous, upstream):
        if not (pulumi.runtime.is_dry_run() and os.environ.get(request.REPORT_GUARDS)):
            raise Refused(problems)
        pulumi.log.warn(as_log_message(problems))
    return Wiring(environment, stack, previous, {str(outputs.stack.layer): outputs for outputs in upstream})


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


def _reason_to_stop(stops: list[BaseException]) -> BaseException:
    """Return the error that ends the run. Raising is the only way to stop that deletes nothing."""
    waits = {stop.instruction: stop for stop in stops if isinstance(stop, Waiting)}
    failures = [stop for stop in stops if not isinstance(stop, Waiting)]
    if people := [wait for wait in waits.values() if not isinstance(wait, UpstreamPending)]:
        pulumi.export(WAITING_FOR.name, [Pause(reason=wait.reason, instruction=wait.instruction) for wait in people])
    if unexpected := [failure for failure in failures if not isinstance(failure, pulumi.RunError)]:
        return unexpected[0]
    return pulumi.RunError("\n".join([*map(str, failures), *(f"{WAITING} {text}" for text in waits)]))
