"""One engine run's events, gathered into a report."""

import re
import time
from dataclasses import dataclass, field, replace

from pulumi.automation import DiagnosticEvent, EngineEvent, StepEventMetadata

from ranchstack.components.errors import CHECKING, REFUSED, WAITING, Problem, from_log_message
from ranchstack.program.outputs import Outputs
from ranchstack.program.scope import ENDED_EARLY, results_in
from ranchstack.program.stacks import Part, StackId

from ..differences import diffs_of
from ..locks import LOCKED
from ..removals import is_bookkeeping, removal
from ..report import LayerReport, Observer, Result, Step
from ..resource_types import COMPONENT_PREFIX, STACK

# A replacement is three events. Only "replace" counts; the other two are its halves.
_COUNTED = ("create", "update", "replace", "delete", "import")
_REGISTRATIONS = ("same", "create", "update", "replace", "import")
_OLD = " (old)"  # after a URN, for a replaced resource that is yet to be deleted
_DELETIONS = ("delete", "delete-replaced")
_DOING = {
    "create": "creating",
    "update": "updating",
    "replace": "replacing",
    "delete": "deleting",
    "import": "importing",
    "forget": "forgetting",
}
_DONE = {
    "create": "created",
    "update": "updated",
    "replace": "replaced",
    "delete": "deleted",
    "import": "imported",
    "forget": "forgot",
}
_OTHER_ACCOUNT = "AWS account ID not allowed"  # the provider's error when allowedAccountIds stops it
_IN_PROGRESS = "Another update is currently in progress"
_KEPT_BY_HELM = "kept due to the resource policy"  # which we ask for
# The engine goes on with the planned and the actual values, and does not mask the secrets among them.
_VALUES_IN_VIOLATION = re.compile(r"(violates plan: properties changed: [-+~=]{2}[^\[]*)\[.*", re.S)
_MARKUP = re.compile(r"<\{%.*?%\}>|\x1b\[[0-9;]*m")
# The engine's final messages, which add nothing to the error before them.
_REDUNDANT = re.compile(
    r"(update|preview) failed|an unhandled error occurred: [Pp]rogram exited with non-zero exit code: \d+"
)
_PROTECTED = re.compile(
    r'resource "(?P<urn>urn:pulumi:[^"]+)"\s+(as part of replacing "[^"]+"\s+)?'
    r"(cannot be deleted|as it is currently marked).*protect",
    re.S,
)


@dataclass
class EventLog:
    stack: StackId
    observer: Observer
    planning: bool
    _steps: dict[str, Step] = field(default_factory=dict)
    _blocked: dict[str, Step] = field(default_factory=dict)
    deleting: frozenset[str] = frozenset()
    """The URNs of what the engine is deleting now. Another thread may read it."""
    errors: list[str] = field(default_factory=list)
    _violations: list[str] = field(default_factory=list)
    _warnings: list[str] = field(default_factory=list)
    _problems: list[Problem] = field(default_factory=list)
    _registered: dict[str, dict[str, bool]] = field(default_factory=dict)
    _outputs: Outputs = field(default_factory=dict)
    _replaced: dict[str, Step] = field(default_factory=dict)
    _old_deleted: set[str] = field(default_factory=set)
    _part_results: dict[Part, str] | None = None
    _failed_urns: list[str] = field(default_factory=list)
    _parents: dict[str, str | None] = field(default_factory=dict)
    _attempts: int = 0
    last_progress: str = ""
    _start: float = field(default_factory=time.monotonic)

    def begin_attempt(self) -> None:
        """Clear the errors of earlier attempts. Their steps still count."""
        self._attempts += 1
        self.errors.clear()
        self._failed_urns.clear()
        self._part_results = None

    def forget_warnings(self) -> None:
        self._warnings.clear()

    def show_progress(self, message: str) -> None:
        self.last_progress = message
        self.observer.progressed(self.stack, message)

    def record(self, event: EngineEvent) -> None:
        self._follow_deletions(event)
        self._follow_registrations(event)
        self._follow_replacements(event)
        if (begun := event.resource_pre_event) and begun.metadata.op.value == "delete-replaced":
            self._deleting_replaced(begun.metadata)
        elif event.resource_pre_event and (step := _step(event.resource_pre_event.metadata)):
            self._steps[step.urn] = step
            if self.planning:
                self.show_progress(f"will {step.operation} {step.name}")
            elif not step.type.startswith((COMPONENT_PREFIX, "pulumi:")):
                self.show_progress(f"{_DOING[step.operation]} {step.name}")
        elif event.res_outputs_event and (step := _step(event.res_outputs_event.metadata)):
            if not self.planning and step.urn in self._steps:  # a refresh ends in such events too
                self.show_progress(f"{_DONE[step.operation]} {step.name}")
        elif event.res_op_failed_event:
            urn = event.res_op_failed_event.metadata.urn
            self._steps.pop(urn + _OLD if urn + _OLD in self._steps else urn, None)
        elif policy := event.policy_event:
            text = (
                f"{_name(policy.resource_urn)}: policy {policy.policy_name}: {_text(policy.message).splitlines()[-1]}"
            )
            (self._violations if policy.enforcement_level == "mandatory" else self._warnings).append(text)
        elif event.diagnostic_event:
            self._diagnostic(event.diagnostic_event)

    def _deleting_replaced(self, metadata: StepEventMetadata) -> None:
        urn = metadata.urn
        if not (metadata.old and metadata.old.delete):
            # It is deleted before its replacement. A "replace" follows only if the program gets as far as declaring it.
            self._steps.setdefault(urn, _removal(metadata))
        elif urn not in self._replaced:  # an earlier run replaced it, and stopped before its deletions
            self._steps[urn + _OLD] = _old_removal(metadata)

    def _follow_replacements(self, event: EngineEvent) -> None:
        if (begun := event.resource_pre_event) and begun.metadata.op.value == "replace":
            self._replaced[begun.metadata.urn] = _old_removal(begun.metadata)
        elif (ended := event.res_outputs_event) and ended.metadata.op.value == "delete-replaced":
            self._old_deleted.add(ended.metadata.urn)

    def _follow_deletions(self, event: EngineEvent) -> None:
        if (begun := event.resource_pre_event) and begun.metadata.op.value in _DELETIONS and not self.planning:
            self.deleting |= {begun.metadata.urn}
        elif (ended := event.res_outputs_event or event.res_op_failed_event) and ended.metadata.op.value in _DELETIONS:
            self.deleting -= {ended.metadata.urn}

    def _follow_registrations(self, event: EngineEvent) -> None:
        if (begun := event.resource_pre_event) and begun.metadata.op.value in _REGISTRATIONS:
            if new := begun.metadata.new:
                options = {"protect": bool(new.protect), "retainOnDelete": bool(new.retain_on_delete)}
                self._registered[begun.metadata.urn] = options
                self._parents[begun.metadata.urn] = new.parent
                if old := begun.metadata.old:  # under an alias it has another URN
                    self._registered[old.urn] = options
        elif event.res_op_failed_event:
            self._registered.pop(event.res_op_failed_event.metadata.urn, None)
        elif (ended := event.res_outputs_event) and ended.metadata.type == STACK and ended.metadata.new:
            self._outputs = ended.metadata.new.outputs or {}

    def _diagnostic(self, event: DiagnosticEvent) -> None:
        text, name = _text(event.message), _name(event.urn)
        if problems := from_log_message(text):
            self._problems += problems
        elif (results := results_in(text)) is not None:
            self._part_results = results
        elif event.severity == "error" and (blocked := _PROTECTED.search(text)):
            urn, operation = blocked["urn"], "replace" if "unable to replace" in text else "delete"
            self._blocked[urn] = Step(operation, urn.split("::")[-2].rpartition("$")[2], _name(urn), urn)
        elif event.severity == "error" and not _REDUNDANT.fullmatch(text):
            self.errors.append(f"{name}: {text}" if name else text)
            if name and event.urn:
                self._failed_urns.append(event.urn)
                self._parents.setdefault(event.urn, None)
        elif event.severity == "warning" and _KEPT_BY_HELM not in text:
            self._warnings.append(f"{name}: {text}" if name else text)
        elif text.startswith(CHECKING):
            self.show_progress(text)

    def report(self, failure: str | None) -> LayerReport:
        """Return the report so far. `failure` is the CLI's error message, if it failed."""
        blocked = [
            f"{step.name}: is protected. To {step.operation} it, run `up --allow {step.name}`."
            for step in self._blocked.values()
        ]
        errors = list(dict.fromkeys([*self._violations, *blocked, *self.errors]))
        if errors == [ENDED_EARLY]:
            errors, failure = [], None
        locked = failure is not None and any(words in failure for words in (LOCKED, _IN_PROGRESS))
        if failure is None:
            result = Result.SUCCEEDED if self._steps else Result.UNCHANGED
        elif errors and all(error.startswith(WAITING) for error in errors):
            result = Result.WAITING
        else:
            result = Result.FAILED
        error = re.sub(rf"(?m)^{WAITING} ", "", "\n".join(errors)) or _text(failure or "")
        left = [step for urn, step in self._replaced.items() if urn in self._steps and urn not in self._old_deleted]
        return LayerReport(
            stack=self.stack,
            result=result,
            steps=list((self._blocked | self._steps if self.planning else self._steps).values()),
            attempts=self._attempts,
            seconds=time.monotonic() - self._start,
            error=None if failure is None else error,
            warnings=list(dict.fromkeys(self._warnings)),
            refused=bool(self._violations or blocked or locked)
            or any(error.startswith(REFUSED) or _OTHER_ACCOUNT in error for error in errors),
            problems=list(dict.fromkeys(self._problems)),
            blocked=list(self._blocked),
            unapplied=[] if self.planning or failure is None else left,
            registered=dict(self._registered),
            outputs=self._outputs,
            part_results=None if blocked or self._violations else self._part_results,
            failed_urns=list(self._failed_urns),
            parents=dict(self._parents),
        )


def _step(metadata: StepEventMetadata) -> Step | None:
    if metadata.op.value not in _COUNTED or is_bookkeeping(metadata.type, _name(metadata.urn)):
        return None
    removed = _removal(metadata)
    if metadata.op.value == "delete":
        return removed
    keeps_the_old = metadata.op.value == "replace" and removed.operation == "forget"
    effects = ("keeps the old one, which is no longer managed",) if keeps_the_old else ()
    return Step(metadata.op.value, metadata.type, removed.name, metadata.urn, diffs_of(metadata), effects)


def _removal(metadata: StepEventMetadata) -> Step:
    operation = removal(metadata.type, retained=bool(metadata.old and metadata.old.retain_on_delete))
    return Step(operation, metadata.type, _name(metadata.urn), metadata.urn)


def _old_removal(metadata: StepEventMetadata) -> Step:
    return replace(_removal(metadata), effects=("removes only the old one, which has been replaced",))


def _name(urn: str | None) -> str:
    return "" if not urn or f"::{STACK}::" in urn else urn.rpartition("::")[2]


def _text(message: str) -> str:
    return _VALUES_IN_VIOLATION.sub(r"\1", _MARKUP.sub("", message)).strip()
