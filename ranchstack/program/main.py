"""One run of the program under the engine: guards first, then the stack's layers, then its outputs."""

import asyncio
import contextlib
import json
import os
from pathlib import Path
from typing import Any

import pulumi
from pulumi.runtime import config as engine_config

from ranchstack.components.errors import WAITING, Refused, Waiting

from . import ambient, guards, layers, passphrase, renewals
from .adoption import Adoption
from .builders import build
from .digests import DIGESTS, settings_digest, upstream_digest
from .environment import Environment, checked_environment
from .fingerprint import FINGERPRINTS, Registrations, fingerprints, resources_digest
from .layers import StackId
from .project import Project, nested_secret, read_yaml
from .published import RETIRING_CLUSTERS, SECRET_OUTPUTS, WAITING_FOR
from .references import StackOutputs, UpstreamPending
from .rotation import KEYS_CREATED
from .settings import NAMESPACE, SECRETS
from .versions.proven import PROVEN, extended, used_versions
from .wiring import Wiring

_NO_ORGANIZATION = "organization"  # what a file or bucket backend calls its only one


async def main() -> None:
    stack = StackId.parse(pulumi.get_stack())
    previous = await StackOutputs.read(stack)
    # The engine stores whatever is exported, even by a run that stops. Until this one is whole, keep the last.
    outputs = {key: value for key, value in previous.values.items() if key != WAITING_FOR}
    try:
        wiring = await _guarded_wiring(stack, previous)
        adoption = Adoption(wiring.environment.settings.adopt, previous.values)
        registrations = Registrations()
        stops = await wiring.build(list(filter(stack.holds, layers.parts(wiring.environment.settings))), build)
        wiring.exports |= adoption.exports()
        if stops:
            outputs |= {key: _over(outputs.get(key), value) for key, value in wiring.exports.items()}
            raise _reason_to_stop(stops)
        outputs = wiring.exports | _record_of_success(wiring)
        # Either leaves work for the next run, though its inputs are the same.
        if not adoption.imports_now and RETIRING_CLUSTERS not in outputs:
            outputs[FINGERPRINTS] = _fingerprints(wiring, registrations)
        if renewals.keeps_to_a_plan():
            outputs |= _unforeseeable(outputs)
    finally:
        for key, value in outputs.items():
            pulumi.export(key, pulumi.Output.secret(value) if key in SECRET_OUTPUTS else value)


async def _guarded_wiring(stack: StackId, previous: StackOutputs) -> Wiring:
    environment = _configured_environment(stack)
    _check_where_state_goes(environment, previous)
    for warning in environment.warnings_of(stack):
        pulumi.log.warn(str(warning))
    upstream = await asyncio.gather(*map(StackOutputs.read, layers.upstream(stack, environment.settings)))
    for outputs in upstream:
        outputs.require_readable()
    if problems := await guards.problems(environment, previous, upstream):
        raise Refused(problems)
    return Wiring(environment, stack, previous, {str(outputs.stack.layer): outputs for outputs in upstream})


def _check_where_state_goes(environment: Environment, previous: StackOutputs) -> None:
    """The commands check these before they create a stack. Plain `pulumi` has only the program to do so."""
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


def _record_of_success(wiring: Wiring) -> dict[str, Any]:
    """For `status` and `promote`."""
    environment, stack = wiring.environment, wiring.stack
    digests = {"settings": settings_digest(environment, stack), "upstream": _upstream_digest(wiring)}
    history = extended(wiring.previous.values.get(PROVEN, {}), used_versions(environment.settings, stack))
    return {DIGESTS: {str(stack): digests}, PROVEN: history}


def _fingerprints(wiring: Wiring, registrations: Registrations) -> dict[str, dict[str, str]]:
    own = fingerprints(wiring.environment, [wiring.stack], wiring.environment.secrets)[wiring.stack]
    seen = {"upstream": _upstream_digest(wiring), "resources": resources_digest(registrations.seen)}
    return {str(wiring.stack): own | seen}


def _unforeseeable(outputs: dict[str, Any]) -> dict[str, Any]:
    """A saved plan binds the outputs too. These hold what only `up` learns, so a plan has each as unknown."""
    empty: dict[str, Any] = {renewals.RENEWALS: {}, renewals.FORMER_TOKENS: [], KEYS_CREATED: {}}
    # The plan may be applied on a machine with other packages.
    keys, unknown = [*empty, *outputs.keys() & {FINGERPRINTS}], pulumi.Output.from_input(pulumi.UNKNOWN)
    return {key: unknown if pulumi.runtime.is_dry_run() else outputs.get(key, empty.get(key)) for key in keys}


def _upstream_digest(wiring: Wiring) -> str:
    return upstream_digest(wiring.stack, (outputs.values for outputs in wiring.upstream.values()))


def _over(before: Any, now: Any) -> Any:
    """Clusters that this run did not reach keep their entries."""
    return {**before, **now} if isinstance(before, dict) and isinstance(now, dict) else now


def _reason_to_stop(stops: list[BaseException]) -> BaseException:
    """Raising is the only way to stop that deletes nothing."""
    waits = {stop.instruction: stop for stop in stops if isinstance(stop, Waiting)}
    failures = [stop for stop in stops if not isinstance(stop, Waiting)]
    if people := [wait for wait in waits.values() if not isinstance(wait, UpstreamPending)]:
        pulumi.export(WAITING_FOR, [{"reason": wait.reason, "instruction": wait.instruction} for wait in people])
    if unexpected := [failure for failure in failures if not isinstance(failure, pulumi.RunError)]:
        return unexpected[0]
    return pulumi.RunError("\n".join([*map(str, failures), *(f"{WAITING} {text}" for text in waits)]))


def _configured_environment(stack: StackId) -> Environment:
    prefix = f"{NAMESPACE}:"
    texts = {
        key.removeprefix(prefix): text for key, text in engine_config.get_config_env().items() if key.startswith(prefix)
    }
    if not texts:
        raise Refused.because(
            str(stack),
            f"this stack has no settings. Add `--config-file Pulumi.{stack.environment}.yaml`, or run "
            f"`ranchstack preview {stack.environment}` once: it links each stack's file to that one.",
        )
    secrets = {name: texts.pop(name) for name in SECRETS if name in texts}
    problems = [nested_secret(key) for key in texts if engine_config.is_config_secret(prefix + key)]
    if problems:  # on their own: any further message could quote one
        raise Refused(problems)
    environment = checked_environment(
        name=stack.environment,
        project=pulumi.get_project(),
        folder=Path.cwd(),
        config={key: _decoded(text) for key, text in texts.items()},
        secrets=secrets,
        problems=ambient.problems(),
    )
    known = layers.stacks(environment.name, environment.settings)
    if stack not in known:
        layout, names = environment.settings.layout, ", ".join(map(str, known))
        raise Refused.because("layout", f"is {layout}, which has no stack {stack}. The stacks are: {names}.")
    return environment


def _decoded(text: str) -> Any:
    """The engine hands over maps as JSON, and every other value as text."""
    with contextlib.suppress(ValueError):
        if text.startswith(("{", "[")):
            return json.loads(text)
    return text
