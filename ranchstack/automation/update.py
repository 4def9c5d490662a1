"""`preview` and `up` of one environment."""

import tempfile
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from ranchstack.components.errors import Problem, Refused
from ranchstack.program import layers as table
from ranchstack.program.digests import upstream_digest
from ranchstack.program.environment import Environment
from ranchstack.program.layers import LAYERS, StackId
from ranchstack.program.published import DOWNSTREAM, RETIRING_CLUSTERS, SNAPSHOTS

from . import plans
from .backend import Backend
from .engine import EngineError
from .kept import with_kept
from .leftovers import planned_destruction
from .lifting import lifted, restore_after_lost_run
from .release_drift import ReleaseDrift
from .report import LayerReport, Report, Result
from .review import HistoryOf, Review
from .run_order import RunOrder
from .runner import Hold, Order, Runner
from .settled import Settled
from .state import State, outputs_of
from .stored_protection import with_stored_protection
from .unapplied import with_unapplied

Confirm = Callable[[Report], bool]


def declined() -> Refused:
    return Refused.because("", "You declined, and nothing was changed.")


def require_unlocked(backend: Backend, stacks: list[StackId]) -> None:
    """The engine would find a lock too, but only on reaching that stack, after it had changed the others."""
    cure = "Wait for that run. If it was killed, run `ranchstack recover`."
    if len(stacks) > 1 and (locks := backend.locks(stacks)):
        raise Refused(Problem(str(lock.stack), f"{lock}. {cure}") for lock in locks)


class Update:
    def __init__(
        self, runner: Runner, environment: Environment, deployed: list[StackId], history_of: HistoryOf, *, refresh: bool
    ) -> None:
        self._runner, self._environment, self._deployed, self._refresh = runner, environment, deployed, refresh
        self._history_of, self._order = history_of, RunOrder.of(environment, deployed, runner.options)
        self.states: dict[StackId, State] = {}
        """Those of this run's deployed stacks, as they were before it."""
        self._plans: dict[StackId, Path] = {}
        self._settled = Settled(runner.backend, environment, {}, {}, {})
        self._objects = ReleaseDrift(runner, [stack for stack in self._order.live if refresh and stack in deployed])

    @property
    def stacks(self) -> list[StackId]:
        """All that this run covers, in its order."""
        return self._order.stacks

    def preview(self, save_plan: Path | None, problems: Sequence[Problem]) -> Report:
        """Return the whole plan, with `problems` and every other for which `up` would refuse it."""
        if save_plan:
            self._runner.postpone_renewals()
        self._read(skipping=self._may_skip and not save_plan)
        review = self._review()
        with self._plan_files(wanted=save_plan is not None) as files:
            report = self._objects.shown_in(lambda: review.plan(self._previewed(review), problems))
            if save_plan and report.ok:
                plans.save(save_plan, self._environment, report.layers, files)
        return report

    def up(self, confirm: Confirm | None, plan: Path | None) -> Report:
        """Every stack is previewed before any is changed, so that a refusal anywhere changes nothing."""
        name, backend = self._environment.name, self._runner.backend
        saved = plans.SavedPlan.load(plan, self._environment) if plan else None
        unreviewed = self._keep_to(saved) if saved else []
        self._read(skipping=self._may_skip and not saved)
        require_unlocked(backend, [*self._order.removed, *self._settled.may_run(self._order.live)])
        restore_after_lost_run(backend, self.states)
        review = self._review()
        previewing = confirm or saved or not self._starts_from_nothing
        previewed = self._objects.shown_in(lambda: review.plan(self._previewed(review) if previewing else []))
        if previewed.problems:
            raise Refused(previewed.all_problems)
        if not previewed.ok:
            return Report(name, "up", [_not_applied(layer) for layer in previewed.layers])
        if saved:
            saved.require_covers(previewed.layers)
        if confirm and not confirm(previewed):
            raise declined()
        backups = review.backups.run()
        with (
            lifted(backend, self._runner.engine, review.protection.to_lift(previewed.layers)),
            self._plan_files(wanted=saved is not None) as files,
        ):
            if saved:
                saved.write(files, previewed.layers)
            layers = self._objects.around(lambda: self._applied(review, previewed.layers), repeatable=not saved)
        layers = self._with_emptied_removed(layers)
        layers = with_kept(with_stored_protection(layers, self.states), self.states)
        return Report(name, "up", with_unapplied(previewed.layers, layers) + unreviewed, backups=backups)

    @property
    def _may_skip(self) -> bool:
        return not (self._runner.options.force or self._refresh)

    @property
    def _starts_from_nothing(self) -> bool:
        """Whether nothing exists, not even a cluster, and policies only advise. A preview could refuse nothing."""
        settings = self._environment.settings
        own_cluster = settings.cluster is not None and settings.cluster.kind != "existing"
        return settings.disposable and not self._deployed and own_cluster

    def _review(self) -> Review:
        review = Review(self._runner, self._environment, self.states, self._history_of)
        self._runner.tell_program({stack: review.applied.variables(stack) for stack in self.states})
        return review

    def _read(self, *, skipping: bool) -> None:
        """Read `states`. With `skipping`, also find which stacks need not run."""
        backend = self._runner.backend
        sealed = backend.sealed([stack for stack in self.stacks if stack in self._deployed])
        live = [stack for stack in sealed if skipping and stack in self._order.live]
        with ThreadPoolExecutor() as pool:  # decrypting keeps only one core busy
            runs = pool.submit(backend.for_each, live, backend.newest_run)
            secrets = pool.submit(lambda: backend.secrets(live[0]) if live and self._environment.secrets else {})
            deployments = backend.opened(sealed)
        if skipping:
            candidates = {stack: deployments[stack] for stack in live}
            self._settled = Settled(backend, self._environment, candidates, runs.result(), secrets.result())
            self._settled.run_those_with_dead_tokens(self._runner.engine, self._settled.may_run(self._order.live))
        self.states = {stack: deployment["resources"] for stack, deployment in deployments.items()}

    def _keep_to(self, saved: plans.SavedPlan) -> list[LayerReport]:
        """Leave out the stacks that the plan lacks, and report them."""
        self._runner.postpone_renewals()
        unreviewed = [stack for stack in self.stacks if stack not in saved.stacks]
        self._order = self._order.only(saved.stacks)
        error = "It is not in the plan. Run `preview --save-plan` again, or `up` without a plan."
        return [LayerReport(stack, Result.WAITING, error=error) for stack in unreviewed]

    @contextmanager
    def _plan_files(self, *, wanted: bool) -> Iterator[dict[StackId, Path]]:
        with tempfile.TemporaryDirectory(prefix="ranchstack-") as folder:
            self._plans = {stack: Path(folder, f"{stack}.json") for stack in self._order.live if wanted}
            yield self._plans

    def _previewed(self, review: Review) -> list[LayerReport]:
        def destruction(stacks: list[StackId]) -> list[LayerReport]:
            return [planned_destruction(stack, self.states[stack]) for stack in reversed(stacks)]

        order = self._order
        # The review reports the consent that settings lack, so the program need not report it again.
        runner = self._runner.reviewing(filter(None, (change.consent for change in review.changes)))
        live = runner.deploy(
            self._before(order.live),
            lambda stack, earlier: self._held(stack, earlier, ran=[]),
            self._environment.settings,
            planning=True,
            refresh=self._refresh,
            plans=self._plans,
            unprotected={stack: review.protected_removals(stack) for stack in self._settled.may_run(order.live)},
        )
        return [*destruction(order.removed_first), *live, *destruction(order.removed_last)]

    def _applied(self, review: Review, previewed: Sequence[LayerReport]) -> list[LayerReport]:
        order, incomplete = self._order, {layer.stack for layer in previewed if not layer.done}

        def hold(stack: StackId, earlier: list[LayerReport]) -> LayerReport | None:
            ran = [report.stack for report in earlier if report.attempts]
            if held := self._held(stack, earlier, ran):
                return held
            # A saved plan binds the engine itself.
            if self._plans or not review.protection.guards(stack):
                return None
            outdated = stack in incomplete or self._upstream_changed(stack, ran)
            return self._refusal_on_second_look(review, previewed, stack) if outdated else None

        reports = self._runner.destroy(order.removed_first)
        ready = all(report.done for report in reports)
        reports += self._deploy(order.live, hold) if ready else _passed_over(order.live, Result.SKIPPED)
        if any(report.result in (Result.FAILED, Result.SKIPPED) for report in reports):
            return reports + _passed_over(order.removed_last, Result.SKIPPED)
        if not self._plans and self._has_retired_clusters(reports):
            [again] = self._deploy([StackId(self._environment.name, SNAPSHOTS.layer)], lambda *_: None)
            reports = [_combined(report, again) if report.stack == again.stack else report for report in reports]
        if all(report.done for report in reports):
            return reports + self._runner.destroy(order.removed_last)
        return reports + _passed_over(order.removed_last, Result.WAITING)

    def _before(self, stacks: list[StackId]) -> Order:
        return {stack: table.upstream(stack, self._environment.settings) for stack in stacks}

    def _deploy(self, stacks: list[StackId], hold: Hold) -> list[LayerReport]:
        before, settings = self._before(stacks), self._environment.settings
        return self._runner.deploy(before, hold, settings, planning=False, refresh=self._refresh, plans=self._plans)

    def _held(self, stack: StackId, earlier: list[LayerReport], ran: Collection[StackId]) -> LayerReport | None:
        """Return the report of a stack that must wait or need not run."""
        # A layer that waits on one cluster has still published the others.
        paused = [one.stack for one in earlier if not one.done and not LAYERS[one.layer].per_cluster]
        upstream = table.upstream(stack, self._environment.settings)
        absent = [needed for needed in upstream if needed not in [*self._deployed, *ran]]
        if pending := ", ".join(dict.fromkeys(map(str, [*paused, *absent]))):
            return LayerReport(stack, Result.WAITING, error=f"It needs {pending} to be deployed first.")
        if self._settled.spares(stack, ran):
            return LayerReport(stack, Result.UNCHANGED, warnings=list(map(str, self._environment.warnings_of(stack))))
        return None

    def _upstream_changed(self, stack: StackId, ran: Collection[StackId]) -> bool:
        before = (outputs_of(self.states.get(one, [])) for one in ran)
        now = (self._runner.backend.outputs(one, show_secrets=True) for one in ran)
        return upstream_digest(stack, before) != upstream_digest(stack, now)

    def _refusal_on_second_look(
        self, review: Review, approved: Sequence[LayerReport], stack: StackId
    ) -> LayerReport | None:
        """Preview a stack again just before its turn: new upstream outputs can replace what the plan left alone."""
        self._runner.observer.progressed(stack, "previewing it again, now that its upstream has run")
        settings = self._environment.settings
        [looked] = self._runner.silent().deploy(
            {stack: []}, lambda *_: None, settings, planning=True, refresh=self._refresh
        )
        # Beside the approved plan, because consent for a cluster covers what runs on it.
        *_, marked = review.protection.marked([*approved, looked])
        if problems := review.protection.problems([marked]):
            return LayerReport(stack, Result.FAILED, error=str(Refused(problems)), refused=True)
        return None if looked.done or looked.result is Result.WAITING else replace(looked, steps=[])

    def _has_retired_clusters(self, reports: list[LayerReport]) -> bool:
        """Whether backups kept keys for clusters that the downstream layer has removed since."""
        done = {report.layer: report for report in reports if report.done}
        if SNAPSHOTS.layer not in done or "delete" not in getattr(done.get(DOWNSTREAM.layer), "changes", {}):
            return False
        return RETIRING_CLUSTERS in self._runner.backend.outputs(done[SNAPSHOTS.layer].stack)

    def _with_emptied_removed(self, reports: list[LayerReport]) -> list[LayerReport]:
        # A stack that has yet to run may still refer to one of these, though none refers to a cluster's own.
        whole = not self._runner.options.layers and not self._plans and all(report.done for report in reports)

        def removed(report: LayerReport) -> LayerReport:
            if report.stack in self._order.removed and report.done and (whole or report.stack.cluster):
                try:
                    self._runner.backend.remove(report.stack)
                except EngineError as error:
                    return replace(report, warnings=[*report.warnings, f"Its empty stack stays, because {error}"])
            return report

        return list(map(removed, reports))


def _passed_over(stacks: list[StackId], result: Result) -> list[LayerReport]:
    return [LayerReport(stack, result, error="An earlier layer did not finish.") for stack in stacks]


def _not_applied(previewed: LayerReport) -> LayerReport:
    if previewed.result is Result.FAILED:
        return replace(previewed, steps=[])
    return LayerReport(previewed.stack, Result.SKIPPED, error="The preview did not pass, so nothing was changed.")


def _combined(first: LayerReport, second: LayerReport) -> LayerReport:
    steps, registered = first.steps + second.steps, {**first.registered, **second.registered}
    return replace(second, steps=steps, registered=registered, seconds=first.seconds + second.seconds)
