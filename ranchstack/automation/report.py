"""What a run did. The JSON field names are public."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from enum import StrEnum
from typing import Any

from ranchstack.components.errors import Problem
from ranchstack.program.outputs import Outputs
from ranchstack.program.stacks import Part, StackId

from .resource_types import CLUSTER


class Result(StrEnum):
    SUCCEEDED = "succeeded"
    UNCHANGED = "unchanged"
    FAILED = "failed"
    WAITING = "waiting"
    SKIPPED = "skipped"


@dataclass(frozen=True)
class Diff:
    """One field's change. None stands for a value that is not set, and "[secret]" for a secret."""

    path: str
    old: Any
    new: Any


@dataclass(frozen=True)
class Step:
    """One resource's change."""

    operation: str
    """create, update, replace, delete or import; or, where only the state changes, forget, protect or unprotect."""
    type: str
    name: str
    urn: str
    diffs: tuple[Diff, ...] = ()
    effects: tuple[str, ...] = ()
    """What it does to the running system, in words."""
    needs: str | None = None
    """The `--allow` name that it needs and was not given."""
    offline: bool = False
    """Whether it comes from the offline graph, because the engine could not preview it."""

    @property
    def fields(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(diff.path for diff in self.diffs))

    @property
    def is_imported_cluster(self) -> bool:
        """Whether it is Rancher's record of a cluster that keeps running without it."""
        return f"ranchstack:index:ImportedCluster${CLUSTER}::" in self.urn

    @property
    def label(self) -> str:
        return f"{self.name} ({self.type.rpartition(':')[2]})"

    def __str__(self) -> str:
        fields = f": {', '.join(self.fields)}" if self.fields else ""
        return f"{self.operation} {self.label}{fields}"

    def to_json(self) -> dict[str, Any]:
        lists = {"fields": list(self.fields), "diffs": list(map(asdict, self.diffs)), "effects": list(self.effects)}
        return asdict(self) | lists


@dataclass(frozen=True)
class BackupTaken:
    """A backup that a run took before a change. A rollback needs its name."""

    source: str
    name: str
    reason: str

    def __str__(self) -> str:
        return f"{self.reason}; {self.source} is backed up as {self.name}"


@dataclass(frozen=True)
class TurnReport:
    """The clusters that take a change together, in a rollout."""

    layer: str
    wave: int
    clusters: list[str]
    result: str = "planned"
    """After `up` it is succeeded, failed, waiting or not started."""


@dataclass(frozen=True)
class LayerReport:
    stack: StackId
    result: Result
    steps: list[Step] = field(default_factory=list)
    attempts: int = 0
    seconds: float = 0
    error: str | None = None
    """Why it failed or was skipped, or what it waits for."""
    warnings: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)
    """What destroy left in place."""
    refused: bool = False
    """Whether it failed because a guard or a policy stopped it."""
    problems: list[Problem] = field(default_factory=list)
    """The problems that its guards found, in a preview that continued past them."""
    blocked: list[str] = field(default_factory=list)
    """The URNs that the engine would not delete or replace, because they are protected."""
    effects: list[str] = field(default_factory=list)
    """What changed settings do, where none of the steps shows it."""
    troubles: list[str] = field(default_factory=list)
    """What its health check at the end of `up` found, whether it ran or was skipped."""
    unapplied: list[Step] = field(default_factory=list)
    """The steps that the preview showed and `up` did not apply."""
    registered: dict[str, dict[str, bool]] = field(default_factory=dict, repr=False)
    """`protect` and `retainOnDelete` of each resource that the program declared, changed or not, by URN."""
    outputs: Outputs = field(default_factory=dict, repr=False)
    """What the program exported, as the engine's events show it: secrets are masked."""
    unfinished: Mapping[Part, Result] = field(default_factory=dict)
    """The parts that wait or failed, if the others were not affected."""
    postponed: bool = False
    """Whether it waits only because `up` was asked to stop after an earlier wave."""
    part_results: Mapping[Part, str] | None = field(default=None, repr=False)
    """How each part ended, if the program got through them all and then stopped the run."""
    failed_urns: list[str] = field(default_factory=list, repr=False)
    """The resources at which the engine itself failed."""
    parents: Mapping[str, str | None] = field(default_factory=dict, repr=False)
    """The parent of each resource that the engine began a step on, or failed at, by URN."""

    def blocks(self, stack: StackId) -> bool:
        """Return whether `stack`, which comes after this one, must not run. One cluster's failure blocks no other."""
        if self.result not in (Result.FAILED, Result.SKIPPED):
            return False
        failed = {part.cluster for part, result in self.unfinished.items() if result is Result.FAILED}
        if self.stack.cluster:
            failed = {self.stack.cluster}
        return not (stack.cluster and (self.stack.cluster or self.unfinished)) or stack.cluster in failed

    @property
    def is_confined_to_clusters(self) -> bool:
        """Whether only certain clusters kept it from finishing, and nothing was refused."""
        parts = self.unfinished or [Part(self.layer, self.stack.cluster)]
        return not self.refused and all(part.cluster for part in parts)

    def with_steps(self, steps: list[Step]) -> "LayerReport":
        """Return it with other steps, and with the result that goes with them."""
        result = (Result.SUCCEEDED if steps else Result.UNCHANGED) if self.done else self.result
        return replace(self, steps=steps, result=result)

    def followed_by(self, second: "LayerReport") -> "LayerReport":
        """Return one report for two runs of a stack."""
        registered, seconds = {**self.registered, **second.registered}, self.seconds + second.seconds
        return replace(second, registered=registered, seconds=seconds).with_steps([*self.steps, *second.steps])

    @property
    def layer(self) -> str:
        return self.stack.layer or "all"

    @property
    def done(self) -> bool:
        return self.result in (Result.SUCCEEDED, Result.UNCHANGED)

    @property
    def changes(self) -> dict[str, int]:
        operations = [step.operation for step in self.steps]
        return {operation: operations.count(operation) for operation in sorted(set(operations))}

    @property
    def summary(self) -> str:
        counts = [f"{count} {operation}" for operation, count in self.changes.items()]
        if self.unapplied:
            counts.append(f"{len(self.unapplied)} not applied")
        # A layer that did not finish may have changes that it never reached.
        return ", ".join(counts) or ("no changes" if self.done else "incomplete")

    def to_json(self) -> dict[str, Any]:
        return {
            "layer": self.layer,
            "stack": str(self.stack),
            "result": self.result.value,
            "changes": self.changes,
            "attempts": self.attempts,
            "seconds": round(self.seconds, 1),
            "error": self.error,
            "warnings": self.warnings,
            "kept": self.kept,
            "steps": [step.to_json() for step in self.steps],
            "effects": self.effects,
            "troubles": self.troubles,
            "unapplied": [step.to_json() for step in self.unapplied],
            "unfinished": {str(part): result.value for part, result in self.unfinished.items()},
        }


@dataclass(frozen=True)
class Report:
    environment: str
    operation: str
    layers: list[LayerReport]
    problems: list[Problem] = field(default_factory=list)
    """Why `up` would be, or was, refused."""
    backups: list[BackupTaken] = field(default_factory=list)
    rancher_url: str | None = None
    """Rancher's address, after an `up` that covers Rancher's stack."""
    rollout: list[TurnReport] = field(default_factory=list)

    @property
    def all_problems(self) -> list[Problem]:
        """Return its own problems and its layers', each once."""
        return list(dict.fromkeys([*self.problems, *(problem for layer in self.layers for problem in layer.problems)]))

    @property
    def status(self) -> int:
        """The exit status: 0 done, 1 failed, 2 refused before any change, 3 waiting. A waiting preview has 0."""
        if self.all_problems:
            return 2
        changed = self.operation in ("up", "destroy") and any(layer.steps for layer in self.layers)
        if failed := [layer for layer in self.layers if layer.result is Result.FAILED]:
            return 2 if not changed and all(layer.refused for layer in failed) else 1
        if any(layer.result is Result.SKIPPED for layer in self.layers):
            return 1
        if self.operation == "drift":
            return 3 if any(layer.steps for layer in self.layers) else 0
        needs_a_person = any(layer.troubles or not (layer.done or layer.postponed) for layer in self.layers)
        return 3 if needs_a_person and self.operation != "preview" else 0

    @property
    def ok(self) -> bool:
        return self.status == 0

    def to_json(self) -> dict[str, Any]:
        return {
            "environment": self.environment,
            "ok": self.ok,
            "layers": [layer.to_json() for layer in self.layers],
            "problems": list(map(asdict, self.all_problems)),
            "backups": list(map(asdict, self.backups)),
            "rollout": list(map(asdict, self.rollout)),
        }


class Observer:
    """An observer is told of a run's progress, from several threads. Override the methods that you need."""

    def planned(self, operation: str, stacks: list[StackId]) -> None:
        """These stacks are next."""

    def started(self, stack: StackId) -> None:
        """The engine is starting on this stack."""

    def progressed(self, stack: StackId, message: str) -> None:
        """A resource began or ended a change, or a readiness check reported progress."""

    def backed_up(self, backup: BackupTaken) -> None:
        """A backup was taken before a change."""

    def finished(self, layer: LayerReport) -> None:
        """This stack has finished, or will not run."""

    def stopping(self) -> None:
        """The run was interrupted, and the engine is finishing the steps in progress."""
