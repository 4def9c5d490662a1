"""The engine's part of a `preview` or an `up`: which stack runs when, waits or is skipped."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ranchstack.components.errors import Refused
from ranchstack.program.config.environment import Environment
from ranchstack.program.digests import upstream_digest
from ranchstack.program.layers import LAYERS
from ranchstack.program.layers.backups.outputs import RETIRING_CLUSTERS, SNAPSHOTS
from ranchstack.program.layers.downstream.outputs import DOWNSTREAM
from ranchstack.program.stacks import StackId, upstream_of

from .leftovers import planned_destruction
from .pulumi_cli.engine import EngineError
from .pulumi_cli.state import State, outputs_of
from .report import LayerReport, Result
from .review import Review
from .run_order import RunOrder
from .runner import Order, Precheck, Runner
from .skipping import Skipping


@dataclass(frozen=True, kw_only=True)
class StackRuns:
    runner: Runner
    environment: Environment
    order: RunOrder
    deployed: Collection[StackId]
    states: Mapping[StackId, State]
    skipping: Skipping
    review: Review
    refresh: bool
    plans: Mapping[StackId, Path]
    """The engine's plans, which a preview writes and `up` is restricted to."""

    def preview(self) -> list[LayerReport]:
        """Return each stack's preview, as far as the engine can give one."""

        def destruction(stacks: list[StackId]) -> list[LayerReport]:
            return [planned_destruction(stack, self.states[stack]) for stack in reversed(stacks)]

        order = self.order
        # The review reports the consent that settings lack, so the program need not report it again.
        runner = self.runner.reviewing(filter(None, (change.consent for change in self.review.changes)))
        live = runner.deploy(
            self._before(order.live),
            lambda stack, earlier: self._reason_not_to_run(stack, earlier, ran=[]),
            self.environment.settings,
            planning=True,
            refresh=self.refresh,
            plans=self.plans,
            unprotected={stack: self.review.protected_removals(stack) for stack in self.skipping.may_run(order.live)},
        )
        return [*destruction(order.removed_first), *live, *destruction(order.removed_last)]

    def apply(self, previewed: Sequence[LayerReport]) -> list[LayerReport]:
        """Apply the plan whose layers are `previewed`."""
        order, incomplete = self.order, {layer.stack for layer in previewed if not layer.done}

        def precheck(stack: StackId, earlier: list[LayerReport]) -> LayerReport | None:
            ran = [report.stack for report in earlier if report.attempts]
            if report := self._reason_not_to_run(stack, earlier, ran):
                return report
            # A saved plan binds the engine itself.
            if self.plans or not self.review.protection.guards(stack):
                return None
            outdated = stack in incomplete or self._upstream_changed(stack, ran)
            return self._refusal_in_second_preview(previewed, stack) if outdated else None

        reports = self.runner.destroy(order.removed_first)
        ready = all(report.done for report in reports)
        reports += self._deploy(order.live, precheck) if ready else _not_run(order.live, Result.SKIPPED)
        if any(report.result in (Result.FAILED, Result.SKIPPED) for report in reports):
            return reports + _not_run(order.removed_last, Result.SKIPPED)
        if not self.plans and self._has_unused_backup_keys(reports):
            [again] = self._deploy([StackId(self.environment.name, SNAPSHOTS.layer)], lambda *_: None)
            reports = [report.followed_by(again) if report.stack == again.stack else report for report in reports]
        if all(report.done for report in reports):
            return reports + self.runner.destroy(order.removed_last)
        return reports + _not_run(order.removed_last, Result.WAITING)

    def _before(self, stacks: list[StackId]) -> Order:
        return {stack: upstream_of(stack, self.environment.settings) for stack in stacks}

    def _deploy(self, stacks: list[StackId], precheck: Precheck) -> list[LayerReport]:
        before, settings = self._before(stacks), self.environment.settings
        return self.runner.deploy(before, precheck, settings, planning=False, refresh=self.refresh, plans=self.plans)

    def _reason_not_to_run(
        self, stack: StackId, earlier: list[LayerReport], ran: Collection[StackId]
    ) -> LayerReport | None:
        """Return the report of a stack that must wait or need not run."""
        # A layer that waits on one cluster has still published the others.
        paused = [one.stack for one in earlier if not one.done and not LAYERS[one.layer].per_cluster]
        upstream = upstream_of(stack, self.environment.settings)
        absent = [needed for needed in upstream if needed not in [*self.deployed, *ran]]
        if pending := ", ".join(dict.fromkeys(map(str, [*paused, *absent]))):
            return LayerReport(stack, Result.WAITING, error=f"It needs {pending} to be deployed first.")
        if self.skipping.skips(stack, ran):
            return LayerReport(stack, Result.UNCHANGED, warnings=list(map(str, self.environment.warnings_of(stack))))
        return None

    def _upstream_changed(self, stack: StackId, ran: Collection[StackId]) -> bool:
        before = (outputs_of(self.states.get(one, [])) for one in ran)
        now = (self.runner.backend.outputs(one, show_secrets=True) for one in ran)
        return upstream_digest(stack, before) != upstream_digest(stack, now)

    def _refusal_in_second_preview(self, approved: Sequence[LayerReport], stack: StackId) -> LayerReport | None:
        """Preview a stack again just before its turn: new upstream outputs can replace what the plan left alone."""
        self.runner.observer.progressed(stack, "previewing it again, now that its upstream has run")
        settings = self.environment.settings
        [second] = self.runner.silent().deploy(
            {stack: []}, lambda *_: None, settings, planning=True, refresh=self.refresh
        )
        # Beside the approved plan, because consent for a cluster covers what runs on it.
        *_, marked = self.review.protection.marked([*approved, second])
        if problems := self.review.protection.problems([marked]):
            return LayerReport(stack, Result.FAILED, error=str(Refused(problems)), refused=True)
        return None if second.done or second.result is Result.WAITING else replace(second, steps=[])

    def _has_unused_backup_keys(self, reports: list[LayerReport]) -> bool:
        """Return whether the backups layer kept keys for clusters that the downstream layer has removed since."""
        done = {report.layer: report for report in reports if report.done}
        backups, downstream = done.get(SNAPSHOTS.layer), done.get(DOWNSTREAM.layer)
        if backups is None or downstream is None or "delete" not in downstream.changes:
            return False
        return RETIRING_CLUSTERS.is_in(self.runner.backend.outputs(backups.stack))

    def remove_emptied(self, reports: list[LayerReport]) -> list[LayerReport]:
        """Remove the stacks that the run has emptied. Return `reports`, with a warning for any that stays."""
        # A stack that has yet to run may still refer to one of these, though none refers to a cluster's own.
        whole = not self.runner.options.layers and not self.plans and all(report.done for report in reports)

        def removed(report: LayerReport) -> LayerReport:
            if report.stack in self.order.removed and report.done and (whole or report.stack.cluster):
                try:
                    self.runner.backend.remove(report.stack)
                except EngineError as error:
                    return replace(report, warnings=[*report.warnings, f"Its empty stack stays, because {error}"])
            return report

        return list(map(removed, reports))


def _not_run(stacks: list[StackId], result: Result) -> list[LayerReport]:
    return [LayerReport(stack, result, error="An earlier layer did not finish.") for stack in stacks]
