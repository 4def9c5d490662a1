"""`recover`: find what killed runs left half done, and repair it once the user agrees."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ranchstack.components.errors import Problem, Refused
from ranchstack.program.stacks import StackId

from ..lifting import left_unprotected, protect_again
from ..locks import Lock
from ..pulumi_cli.backend import Backend
from ..pulumi_cli.engine import Engine
from ..pulumi_cli.state import StoredState
from ..state_copies import save_copy
from .findings import Examination, Finding


@dataclass(frozen=True)
class Recovery:
    environment: str
    findings: list[Finding]
    mended: bool = False
    copies: list[Path] = field(default_factory=list)
    """Copies of the states as they were found, for `pulumi stack import`."""

    @property
    def status(self) -> int:
        """The exit status, which is 3 while something needs attention."""
        return 3 if any(finding.by_hand or not self.mended for finding in self.findings) else 0

    def to_json(self) -> dict[str, Any]:
        return {
            "environment": self.environment,
            "ok": self.status == 0,
            "mended": self.mended,
            "findings": [finding.to_json() for finding in self.findings],
            "copies": list(map(str, self.copies)),
        }


def recover(
    backend: Backend,
    engine: Engine,
    environment: str,
    *,
    allow: Collection[str],
    confirm: Callable[[list[Finding]], bool],
) -> Recovery:
    stacks = list(backend.resource_counts())
    locks = backend.locks(stacks)
    # While a run goes on, its pending operations are not leftovers.
    if live := [
        Problem(str(lock.stack), f"{lock}, and that run is alive. Wait for it.") for lock in locks if lock.alive
    ]:
        raise Refused(live)
    states = {stack: StoredState.of(deployment) for stack, deployment in backend.deployments(stacks).items()}
    examined = backend.for_each(stacks, lambda stack: list(Examination(stack, states[stack], engine).findings()))
    findings = [*map(_about, locks), *(finding for found in examined.values() for finding in found)]
    findings += (finding for stack, state in states.items() for finding in _unprotected(stack, state))
    if not findings or not confirm(findings):
        return Recovery(environment, findings)
    if unverified := [lock for lock in locks if lock.alive is None and f"lock:{lock.stack}" not in allow]:
        raise Refused(Problem(str(lock.stack), f"{lock}. {_about(lock).cure}") for lock in unverified)

    touched = list(dict.fromkeys(finding.stack for finding in findings))
    # Looking and asking took time, in which another run may have begun.
    if backend.locks(stacks) != locks:
        raise Refused.because(environment, "its locks have just changed. Run `recover` again.")
    saved = [save_copy(backend.copies, stack, backend.export(stack)) for stack in touched]
    for stack in touched:
        _repair(backend, stack, [finding for finding in findings if finding.stack == stack])
    return Recovery(environment, findings, mended=True, copies=saved)


def _about(lock: Lock) -> Finding:
    unverified = (
        f"Its process cannot be seen from here. Once you know that it is over, add `--allow lock:{lock.stack}`."
    )
    return Finding(
        lock.stack, "lock", str(lock), unverified if lock.alive is None else "Its process is gone: remove it."
    )


def _unprotected(stack: StackId, state: StoredState) -> list[Finding]:
    names = ", ".join(urn.rpartition("::")[2] for urn in left_unprotected(state.resources))
    what = f"a killed run lifted the protection of {names}"
    return [Finding(stack, "protection", what, "Protect what is left of them again.")] if names else []


def _repair(backend: Backend, stack: StackId, findings: list[Finding]) -> None:
    """Repair the servers before the state: once a pending operation is forgotten, nothing points at its leftovers."""
    if any(finding.kind == "lock" for finding in findings):
        backend.unlock(stack)
    for finding in findings:
        if finding.repair:
            finding.repair()
    ids = {finding.record["urn"]: finding.record["id"] for finding in findings if finding.record}
    with backend.editing(stack, save_copy=False) as deployment:  # `recover` saved one before its first repair
        resources = deployment["resources"]
        protect_again(resources, left_unprotected(resources))
        for pending in deployment.pop("pending_operations", None) or []:
            resource = pending["resource"]
            if resource["urn"] in ids and all(one["urn"] != resource["urn"] for one in resources):
                known = {"id": ids[resource["urn"]]}
                resources.append({**resource, **known, "outputs": resource["inputs"] | known})
    # The refresh fills in what exists, and drops what does not.
    if urns := [finding.reread for finding in findings if finding.reread]:
        backend.refresh(stack, urns)
