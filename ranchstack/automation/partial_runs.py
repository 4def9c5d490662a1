"""Runs a stack a few clusters at a time, so that one that waits or fails holds up no other.

The engine deletes only at the end of a run that nothing has stopped, and one failed step cancels all the others. So the
clusters that a failure cut short run again without it, and a last run, restricted to them, does their deletions.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace

from ranchstack.program.layers import LAYERS
from ranchstack.program.scope import Scope
from ranchstack.program.stacks import Part, StackId

from .leftovers import with_dependencies
from .offline import removal_steps
from .ownership import parts_by_urn
from .pulumi_cli.state import State
from .report import LayerReport, Result, Step
from .resource_types import COMPONENT_PREFIX, KUBERNETES_PROVIDER

EngineRun = Callable[[Scope, Sequence[str]], LayerReport]
"""Runs the engine once, with these `--target` patterns if the scope is targeted."""

_STOPS = (Result.WAITING, Result.FAILED)
_NOTHING = "urn:pulumi:*::*::ranchstack:nothing::*"  # with no target at all, a run has every resource


class PartialRuns:
    """The engine runs of one stack in one preview or update."""

    def __init__(
        self,
        stack: StackId,
        engine_run: EngineRun,
        *,
        wanted: Collection[Part],
        state: State,
        state_now: Callable[[], State] | None,
        up_to_date: Collection[Part] | None,
    ) -> None:
        """`wanted` are the stack's parts in the settings. `state_now` reads the state again, and a preview has none.

        `up_to_date` is None unless all that the clusters share is up to date. Only then can a run be targeted at a few:
        the engine refuses to target a resource without everything that depends on it.
        """
        self._stack, self._engine_run, self._state, self._state_now = stack, engine_run, state, state_now
        self._wanted, self._owners = set(wanted), parts_by_urn(state)
        self.parts = self._wanted | set(self._owners.values())
        """Those in the settings, and those that only the state still has."""
        self._can_target = up_to_date is not None
        self.finished = set(up_to_date or ())
        self.stopped: dict[Part, Result] = {}
        self._revoked: set[str] = set()
        self._reports: list[LayerReport] = []
        self._failed_as_a_whole = False

    def exclude(self, failed: LayerReport) -> None:
        """Leave out the parts at which the preview `failed`, and report that failure."""
        self.stopped |= {part: result for part, result in failed.unfinished.items() if result is Result.FAILED}
        self._reports.append(LayerReport(self._stack, Result.FAILED, error=failed.error))

    def run(self, parts: Collection[Part], *, turn: Collection[Part] = ()) -> None:
        """Run `parts`, with those that they read. After a failure in a `turn`, none of its clusters is started."""
        while not self._failed_as_a_whole and (remaining := self._runnable(parts)):
            left_out = self.parts - self._with_what_they_read(remaining)
            if not self._can_target and left_out <= self.finished:
                left_out = set()
            covered = self.parts - left_out
            targets = _patterns(covered) if left_out and self._can_target else []
            report = self._once(left_out, targets, turn)
            if report.done and (targets or not left_out):
                self.finished |= covered
                return
            if not report.failed_urns and not self._failed_as_a_whole:
                self._finish(self._runnable(covered) - _pending(report), report)
                return
            if self.stopped.keys() & set(turn):
                return

    def record_inputs(self) -> None:
        """Run no part, so that the stack's record follows a change of inputs that concerns none of them."""
        self._once(self.parts, [_NOTHING])

    def revoke(self, planned: Sequence[Step]) -> None:
        """Delete the access that the plan only takes away. That needs Rancher, but no cluster to be ready."""
        access = [(step, part) for step in planned if (part := _grants_access(step, self._owners))]
        regranted = {part for step, part in access if step.operation != "delete"}
        gone = {step.urn for report in self._reports for step in report.steps if step.operation == "delete"}
        kept = {urn for report in self._reports for urn in report.registered}
        urns = {step.urn for step, part in access if part in self._wanted - regranted} - gone - kept
        urns -= with_dependencies(self._state, {one["urn"] for one in self._state} - urns - gone)
        if urns and not self._failed_as_a_whole:
            report = self._run_engine(self.parts, _exactly(urns))
            self._revoked |= {step.urn for step in report.steps}
            # The cluster's own run tries again, and `unapplied` shows what is left in the end.
            warnings = [] if report.done else [f"Access was not revoked ahead of the other changes: {report.error}"]
            self._reports.append(replace(report, result=Result.UNCHANGED, error=None, refused=False, warnings=warnings))

    def report(self) -> LayerReport:
        """Return one report for all the runs."""
        last = self._reports[-1] if self._reports else LayerReport(self._stack, Result.UNCHANGED)
        failed = [report for report in self._reports if report.result is Result.FAILED]
        stopped = failed or [report for report in self._reports if not report.done]
        errors = (report.error for report in self._reports if not report.done)
        steps = {(step.urn, step.operation): step for report in self._reports for step in report.steps}
        deleted = {urn for urn, operation in steps if operation in ("delete", "forget")}
        return replace(
            last,
            result=stopped[-1].result if stopped else Result.UNCHANGED,
            attempts=max((report.attempts for report in self._reports), default=0),
            seconds=sum(report.seconds for report in self._reports),
            error="\n".join(dict.fromkeys(filter(None, errors))) or None,
            warnings=list(dict.fromkeys(text for report in self._reports for text in report.warnings)),
            refused=bool(failed) and all(report.refused for report in failed),
            problems=list(dict.fromkeys(problem for report in self._reports for problem in report.problems)),
            blocked=list(dict.fromkeys(urn for report in self._reports for urn in report.blocked)),
            unapplied=[step for report in self._reports for step in report.unapplied if step.urn not in deleted],
            registered={urn: options for report in self._reports for urn, options in report.registered.items()},
            unfinished={} if self._failed_as_a_whole else dict(self.stopped),
        ).with_steps(list(steps.values()))

    def _run_engine(self, left_out: set[Part], targets: Sequence[str], turn: Collection[Part] = ()) -> LayerReport:
        scope = Scope(
            left_out=frozenset(left_out),
            up_to_date=frozenset(left_out & self.finished),
            turn=frozenset(turn),
            targeted=bool(targets),
        )
        report = self._engine_run(scope, targets)
        # Newer engines report a step for each resource that was neither registered nor targeted.
        declared = {urn: options for urn, options in report.registered.items() if self._owners.get(urn) not in left_out}
        return replace(report, registered=declared)

    def _once(self, left_out: set[Part], targets: Sequence[str], turn: Collection[Part] = ()) -> LayerReport:
        """Run the engine, and note the parts that stopped it."""
        report = self._run_engine(left_out, targets, turn)
        self._reports.append(report)
        if report.done:
            return report
        results = {part: Result(result) for part, result in (report.part_results or {}).items() if result in _STOPS}
        owners = self._owners | parts_by_urn([{"urn": urn, "parent": up} for urn, up in report.parents.items()])
        blamed = [owners.get(urn) for urn in report.failed_urns]
        clusters = [part for part in blamed if part and part.cluster and part not in left_out]
        news = (set(clusters) if blamed else results.keys()) - self.stopped.keys()
        unexplained = len(clusters) < len(blamed) or not news
        self._failed_as_a_whole = unexplained or bool(blamed and report.refused)
        self.stopped |= results | dict.fromkeys(clusters, Result.FAILED)
        self.finished -= self.stopped.keys()
        return report

    def _finish(self, built: set[Part], report: LayerReport) -> None:
        """Do the deletions of the parts that a run `built` before it stopped."""
        revoked, tried = set(map(self._owners.get, self._revoked)), set[str]()
        while built and not self._failed_as_a_whole:
            state = self._state_now() if self._state_now else self._state
            owners = self._owners | parts_by_urn(state)
            unwanted = _unwanted(state, owners, built, report.registered)
            if not self._state_now:
                steps = removal_steps([one for one in state if one["urn"] in unwanted])
                self._reports.append(replace(report, steps=steps, seconds=0))
            elif unwanted or revoked & built:  # the record of a part's settings also waits for a complete run
                left_out = self.parts - self._with_what_they_read(built)
                first = _first_to_delete(state, unwanted - tried) or unwanted
                tried |= first
                if not self._once(left_out, _exactly(first)).done or first != unwanted:
                    built = self._runnable(built)
                    continue
            self.finished |= built
            return

    def _runnable(self, parts: Iterable[Part]) -> set[Part]:
        """Return those that have not stopped, read nothing that has, and are not to be deleted from under it."""
        stopped = self.stopped
        needed = {part for part in self.parts - self._wanted if any(other.reads(part) for other in stopped)}
        return {part for part in parts if part not in {*stopped, *needed} and not any(map(part.reads, stopped))}

    def _with_what_they_read(self, parts: set[Part]) -> set[Part]:
        if self._stack.layer:
            return parts
        read = {other for other in self._wanted - parts if any(part.reads(other) for part in parts & self._wanted)}
        # The engine would not delete a cluster from under what is installed on it.
        going = {other for other in self.parts - self._wanted if any(map(other.reads, parts - self._wanted))}
        return parts | read | going


def _pending(report: LayerReport) -> set[Part]:
    return {part for part, result in (report.part_results or {}).items() if result == "pending"}


def _patterns(parts: Iterable[Part]) -> list[str]:
    """Return the patterns of the parts' URNs. The type keeps out a shared provider that has a cluster's name."""
    return sorted(f"urn:pulumi:*::*::{COMPONENT_PREFIX}**::{part}{rest}" for part in parts for rest in ("", ".*"))


def _exactly(urns: Iterable[str]) -> list[str]:
    """Return targets for these URNs. They are patterns, because the engine refuses a URN that a retry finds deleted."""
    # A name with a * cannot be escaped, and could match another cluster's. It waits for a run of the whole stack.
    return sorted(f"urn:pulumi:*::{urn.partition('::')[2]}" for urn in urns if "*" not in urn) or [_NOTHING]


def _unwanted(state: State, owners: dict[str, Part], built: set[Part], registered: Collection[str]) -> set[str]:
    """Return the URNs that the engine would delete from the `built` parts, unless another part still needs them."""
    found = {
        one["urn"]
        for one in state
        if owners.get(one["urn"]) in built
        and (one.get("delete") or not (one["urn"] in registered or one.get("external")))
    }
    others = [one["urn"] for one in state if owners.get(one["urn"]) not in built and one["urn"] not in registered]
    stopped = [one["urn"] for one in state if one["urn"] in owners and owners[one["urn"]] not in built]
    return found - with_dependencies(state, [*others, *stopped])


def _first_to_delete(state: State, unwanted: set[str]) -> set[str]:
    """Return those that need a run before the rest, if any: all but what their Kubernetes providers depend on.

    The engine closes a provider whose kubeconfig depends on a target, and then fails when it uses it again.
    """
    providers = {one["urn"] for one in state if one["type"] == KUBERNETES_PROVIDER} & unwanted
    return unwanted - (with_dependencies(state, providers) - providers) if providers else set()


def _grants_access(step: Step, owners: dict[str, Part]) -> Part | None:
    part = owners.get(step.urn) or parts_by_urn([{"urn": step.urn}]).get(step.urn)
    return part if part and step.type in LAYERS[part.layer].access_types else None
