"""Runs a project's functions against the stored state, to find out whether a run would repeat the last one.

The mocks answer with each resource's stored outputs, so the functions and their `apply` callbacks see what they saw in
the last run. They read today's files, variables, packages and config. Our layers are not built.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import pulumi
from pulumi.runtime import MockCallArgs, MockResourceArgs, Mocks

from ranchstack.program.config.environment import Environment
from ranchstack.program.extensions.extension import Extend
from ranchstack.program.extensions.runner import Extensions, problem_with
from ranchstack.program.outputs import Outputs, declared_outputs
from ranchstack.program.references import StackOutputs
from ranchstack.program.stacks import Part, StackId, parts_of
from ranchstack.program.wiring import Wiring

from .own_program import OwnProgram, ProgramDied
from .ownership import is_ours
from .pulumi_cli.mocks import Recorder
from .pulumi_cli.state import State, name_of, outputs_of

# A replay shows a transformation that is registered today, but not one that only the last run registered.
_STACK_TRANSFORM = r"register_(stack|resource|invoke)_transform"


@dataclass(frozen=True)
class Replayed:
    digest: str
    """The digest that a run would record for the stack's extensions."""
    reads: frozenset[Part]
    """The layers whose outputs the functions read, each with the entry that they read."""


def replay(
    environment: Environment,
    states: Mapping[StackId, State],
    outputs: Mapping[StackId, Outputs],
    decrypted: Mapping[str, str],
    environ: Mapping[str, str],
) -> dict[StackId, Replayed]:
    """Replay each of `states`, and leave out any stack in which the code does more than a digest covers.

    `outputs` are those of the stacks that the functions may read, and `decrypted` has the config's secrets.
    """
    program = OwnProgram(environment, decrypted)
    if program.has_other_packages or program.mentions(_STACK_TRANSFORM):
        return {}
    try:
        return program.in_another_process(partial(_replay_all, states, outputs), environ)
    except ProgramDied:
        return {}


def _replay_all(
    states: Mapping[StackId, State], outputs: Mapping[StackId, Outputs], program: OwnProgram
) -> dict[StackId, Replayed]:
    found = {stack: _replay(program, stack, state, outputs) for stack, state in states.items()}
    return {stack: replayed for stack, replayed in found.items() if replayed}


def _replay(program: OwnProgram, stack: StackId, state: State, outputs: Mapping[StackId, Outputs]) -> Replayed | None:
    environment, stored = program.environment, outputs_of(state)
    recorder, results = Recorder(environment.name, _StoredResources(state)), []
    own = StackOutputs(stack, stored)
    upstream = {str(one.layer): StackOutputs(one, dict(values)) for one, values in outputs.items()}
    wiring = Wiring(environment, stack, own, upstream | dict.fromkeys(stack.layers, own))
    wiring.exports = {name: value for name, value in stored.items() if name in declared_outputs()}

    async def call_functions(extend: Extend) -> None:
        extensions = Extensions(wiring, extend)
        for part in filter(stack.holds, parts_of(environment.settings)):
            await extensions.extend(part)
        # A stored output that no function exports comes from `pulumi.export`.
        if not recorder.has_stack_wide_changes(expected_transformations=1) and stored.keys() <= wiring.exports.keys():
            results.append(extensions)

    def run(extend: Extend | None) -> None:
        if extend is not None and not problem_with(extend):
            pulumi.run(partial(call_functions, extend))

    try:
        program.run(stack, recorder, run)
    except BaseException:  # the engine's run reports it
        return None
    if not results or recorder.lookups:
        return None
    [extensions] = results
    # Any other resource was created beside `run()`, or in a callback that ran after its function had returned.
    if extensions.digest is None or len(recorder.registrations) != extensions.digested + len(wiring.providers):
        return None
    # The last run's digest lacks what such a callback created, so only the state shows that it would now be deleted.
    registered = {(one.type, one.name) for one in recorder.registrations}
    theirs = (one for one in state if not one["type"].startswith("pulumi:") and not is_ours(one["urn"]))
    if any((one["type"], name_of(one)) not in registered for one in theirs):
        return None
    return Replayed(extensions.digest, frozenset(read for part in extensions.parts.values() for read in part.reads))


class _StoredResources(Mocks):
    def __init__(self, state: State) -> None:
        self._resources = {(one["type"], name_of(one)): one for one in state}

    def new_resource(self, args: MockResourceArgs) -> tuple[str | None, dict[str, Any]]:
        stored = self._resources.get((args.typ, args.name), {})
        return stored.get("id"), stored.get("outputs") or dict(args.inputs)

    def call(self, args: MockCallArgs) -> tuple[dict[str, Any], list[tuple[str, str]] | None]:
        return {}, []
