"""Lifting `protect` for the length of one run. The engine removes a resource only if its state lacks that flag.

For a layer's `retained` resources the flag is `retainOnDelete`.

Three things restore it: the run itself; a watchdog, if the run's process is killed; and the next command, from a
note in the stack's outputs, if the whole machine is lost.
"""

import json
import subprocess
import sys
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager

from ranchstack.components.errors import Problem
from ranchstack.program.outputs import LIFTED
from ranchstack.program.ownership import is_retained
from ranchstack.program.stacks import StackId

from .ownership import is_ours
from .pulumi_cli.backend import Backend
from .pulumi_cli.engine import Engine
from .pulumi_cli.state import Resource, State, name_of, outputs_of, root_of

# The id of each resource, by its URN. A replacement has another id, and the flag that the program gave it.
Lifted = Mapping[str, str]


@contextmanager
def lifted(backend: Backend, engine: Engine, resources: Mapping[StackId, list[Resource]]) -> Iterator[None]:
    """Unprotect these resources and no others. Any that outlive the run are protected again."""
    if not resources:
        yield
        return
    notes = {stack: {one["urn"]: one.get("id", "") for one in chosen} for stack, chosen in resources.items()}
    with _watchdog(backend, engine, notes):
        try:
            for stack, note in notes.items():
                with backend.editing(stack) as deployment:
                    unprotect(deployment["resources"], note)
                    root_of(deployment["resources"]).setdefault("outputs", {})[LIFTED.name] = note
            yield
        finally:
            restore(backend, notes)


def lifting_problems(backend: Backend, stacks: Collection[StackId]) -> list[Problem]:
    """Return why the protection in `stacks` could not be lifted, so that a run is refused before it asks."""
    return [
        Problem(str(stack), f"a killed run left it half done. Run `ranchstack recover {stack.environment}` first.")
        for stack in stacks
        if _has_pending_operations(backend, stack)
    ]


def _has_pending_operations(backend: Backend, stack: StackId) -> bool:
    return bool(backend.export(stack)["deployment"].get("pending_operations"))


def _flag(resource: Resource) -> str:
    return "retainOnDelete" if is_retained(name_of(resource)) and is_ours(resource["urn"]) else "protect"


def unprotect(state: State, urns: Collection[str]) -> None:
    for resource in state:
        if resource["urn"] in urns:
            resource.pop(_flag(resource), None)


def protect_again(state: State, note: Lifted) -> None:
    for resource in state:
        if note.get(resource["urn"]) == resource.get("id", "") and not resource.get("delete"):
            resource[_flag(resource)] = True
    root_of(state).get("outputs", {}).pop(LIFTED.name, None)


def left_unprotected(state: State) -> Lifted:
    """Return what a run lifted and never restored."""
    return dict(outputs_of(state).get(LIFTED.name, {}))


def restore(backend: Backend, notes: Mapping[StackId, Lifted]) -> None:
    """Protect the resources again. A stack that cannot be written does not stop the others."""

    def edit(stack: StackId) -> None:
        # An engine takes its lock before it listens for signals, so one that is stopped as it starts leaves it.
        abandoned = {lock.alive for lock in backend.locks([stack])} == {False}
        if abandoned and not _has_pending_operations(backend, stack):
            backend.unlock(stack)
        with backend.editing(stack) as deployment:
            protect_again(deployment["resources"], notes[stack])

    backend.for_each(list(notes), edit)


def restore_after_lost_run(backend: Backend, states: Mapping[StackId, State]) -> None:
    """Restore the protection that an earlier run left lifted, in the backend and in `states`."""
    notes = {stack: note for stack, state in states.items() if (note := left_unprotected(state))}
    restore(backend, notes)
    for stack, note in notes.items():
        protect_again(states[stack], note)


@contextmanager
def _watchdog(backend: Backend, engine: Engine, notes: Mapping[StackId, Lifted]) -> Iterator[None]:
    """Keep a process that restores the protection once its input closes, as it does if this process is killed."""
    job = {"folder": str(backend.folder), "copies": str(backend.copies), "notes": {str(s): notes[s] for s in notes}}
    process = subprocess.Popen(
        [sys.executable, "-m", f"{__package__}.watchdog"],
        env=engine.environ,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        text=True,
        start_new_session=True,  # out of reach of a hang-up, and of a signal to our group
    )
    assert process.stdin
    with process.stdin:
        print(json.dumps(job), file=process.stdin, flush=True)
        try:
            yield
        except BaseException:
            process.stdin.close()
            process.wait()
            raise
        process.kill()
        process.wait()
