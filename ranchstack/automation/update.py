"""`preview` and `up` of one environment: the review, the question, the backups, and then the change."""

from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from ranchstack.components.errors import Problem, Refused
from ranchstack.program.config.environment import Environment
from ranchstack.program.layers.cluster import cluster_kind
from ranchstack.program.layers.rancher.outputs import RANCHER_URL
from ranchstack.program.stacks import Part, StackId, parts_of

from . import plans
from .engine_plans import EnginePlans
from .kept import with_kept
from .lifting import lifted, restore_after_lost_run
from .pulumi_cli.backend import Backend
from .pulumi_cli.state import State, outputs_of
from .release_drift import ReleaseDrift
from .report import LayerReport, Report, Result
from .review import HistoryOf, Review
from .run_order import RunOrder
from .runner import Runner
from .skipping import Skipping, needs_history
from .stack_runs import StackRuns
from .stored_protection import with_stored_protection
from .unapplied import with_unapplied

Confirm = Callable[[Report], bool]


def declined() -> Refused:
    return Refused.because("", "You declined, and nothing was changed.")


def require_unlocked(backend: Backend, stacks: list[StackId], created: Collection[StackId] = ()) -> None:
    """Refuse if one of several stacks is locked. The engine would notice only after it had changed the earlier ones.

    Those that were `created` a moment ago were checked by their creation.
    """
    if len(stacks) > 1:
        backend.require_unlocked([stack for stack in stacks if stack not in created])


class Update:
    def __init__(
        self, runner: Runner, environment: Environment, deployed: list[StackId], history_of: HistoryOf, *, refresh: bool
    ) -> None:
        self._runner, self._environment, self._deployed, self._refresh = runner, environment, deployed, refresh
        self._history_of, self._order = history_of, RunOrder.of(environment, deployed, runner.options)
        self.states: dict[StackId, State] = {}
        """The states of this run's deployed stacks, as they were before it."""
        self._skipping = Skipping(runner.backend, runner.engine, environment, {}, {}, {})
        self._saved: plans.SavedPlan | None = None
        self._engine_plans, self._is_whole = EnginePlans(), not runner.options.layers
        self._release_drift = ReleaseDrift(
            runner, [stack for stack in self._order.live if refresh and stack in deployed]
        )

    @property
    def stacks(self) -> list[StackId]:
        """The stacks that this run covers, in order."""
        return self._order.stacks

    def covers(self, part: Part) -> bool:
        """Return whether this run covers `part`. With --layer, it may cover only some of a stack's."""
        return self._order.covers(part)

    def preview(self, save_plan: Path | None, problems: Sequence[Problem]) -> Report:
        """Return the whole plan, with `problems` and every other problem for which `up` would refuse it."""
        began = datetime.now(UTC)
        if save_plan:
            self._runner.renew_only(began)
        self._read(skipping=self._may_skip)
        review = self._review()
        report = self._release_drift.shown_in(lambda: review.plan(self._runs(review).preview(), problems))
        if save_plan and not report.problems and self._may_go_ahead(report):
            plans.save(save_plan, self._environment, report.layers, began)
        return report

    def up(self, confirm: Confirm | None, plan: Path | None, *, created: Collection[StackId] = ()) -> Report:
        """Preview every stack and then change them, so that a refusal anywhere changes nothing."""
        if not plan:
            return self._up(confirm, created)
        self._saved = saved = plans.SavedPlan.load(plan, self._environment)
        unreviewed = self._restrict_to(saved)
        self._engine_plans = EnginePlans(saved.engine_plans)
        with self._engine_plans:
            report = self._up(confirm, created)
        return replace(report, layers=[*map(saved.with_departures, report.layers), *unreviewed])

    def _up(self, confirm: Confirm | None, created: Collection[StackId]) -> Report:
        name, backend, saved = self._environment.name, self._runner.backend, self._saved
        self._read(skipping=self._may_skip)
        require_unlocked(backend, [*self._order.removed, *self._skipping.may_run(self._order.live)], created)
        restore_after_lost_run(backend, self.states)
        review = self._review()
        previewing = confirm or saved or not self._starts_from_nothing
        previewed = self._release_drift.shown_in(
            lambda: review.plan(self._runs(review).preview() if previewing else [])
        )
        if previewed.problems:
            raise Refused(previewed.all_problems)
        if not self._may_go_ahead(previewed):
            return Report(name, "up", [_not_applied(layer) for layer in previewed.layers])
        if saved:
            saved.require_covers(previewed.layers)
        if confirm and not confirm(previewed):
            raise declined()
        review.backups.run(later={part for turn in review.turns(previewed.layers) for part in turn.parts})
        with lifted(backend, self._runner.engine, review.protection.to_lift(previewed.layers)):
            runs = self._runs(review)
            layers = self._release_drift.around(lambda: runs.apply(previewed.layers), repeatable=not saved)
        layers = runs.remove_emptied(layers, whole=self._is_whole)
        layers = with_kept(with_stored_protection(layers, self.states), self.states)
        layers = with_unapplied(previewed.layers, layers)
        # A snapshot that fails just before a turn is a refusal only if nothing has changed by then.
        if (refusals := [one for layer in layers for one in layer.problems]) and not any(one.steps for one in layers):
            raise Refused(refusals)
        layers = [replace(layer, problems=[]) for layer in layers]
        url = rancher_url(layers, self.states)
        return Report(name, "up", layers, backups=review.backups.taken, rancher_url=url, rollout=runs.rollout)

    def _may_go_ahead(self, previewed: Report) -> bool:
        """Return whether the preview passed. A cluster whose preview fails is left out, and holds up no other."""
        failed = [layer for layer in previewed.layers if layer.result in (Result.FAILED, Result.SKIPPED)]
        return not self._runner.engine.interrupted.is_set() and all(one.is_confined_to_clusters for one in failed)

    @property
    def _may_skip(self) -> bool:
        return not (self._runner.options.force or self._refresh)

    @property
    def _starts_from_nothing(self) -> bool:
        """Whether nothing exists, not even a cluster, and policies only advise. A preview could refuse nothing."""
        settings = self._environment.settings
        kind = cluster_kind(settings)
        return settings.disposable and not self._deployed and kind is not None and kind.is_managed

    def _review(self) -> Review:
        review = Review(self._runner, self._environment, self.states, self._history_of, self.covers)
        self._runner.set_stack_variables({stack: review.applied.variables(stack) for stack in self.states})
        return review

    def _read(self, *, skipping: bool) -> None:
        """Read `states`. With `skipping`, also find which stacks need not run."""
        backend = self._runner.backend
        encrypted = backend.encrypted_deployments([stack for stack in self.stacks if stack in self._deployed])
        live = [stack for stack in encrypted if skipping and stack in self._order.live]
        with ThreadPoolExecutor() as pool:  # decrypting keeps only one core busy
            runs = pool.submit(
                backend.for_each, [one for one in live if needs_history(encrypted[one])], backend.newest_run
            )
            secrets = pool.submit(lambda: backend.secrets(live[0]) if live and self._environment.secrets else {})
            deployments = backend.decrypt(encrypted)
        if skipping:
            candidates = {stack: deployments[stack] for stack in live}
            self._skipping = Skipping(
                backend, self._runner.engine, self._environment, candidates, runs.result(), secrets.result()
            )
            self._skipping.run_those_with_refused_tokens(self._skipping.may_run(self._order.live))
        self.states = {stack: deployment["resources"] for stack, deployment in deployments.items()}
        self._order.require_known(parts_of(self._environment.settings), self.states)

    def _restrict_to(self, saved: plans.SavedPlan) -> list[LayerReport]:
        """Leave out the stacks that the plan lacks, and report them."""
        self._runner.renew_only(saved.time)
        unreviewed = [stack for stack in self.stacks if stack not in saved.stacks]
        self._order = self._order.only(saved.stacks)
        self._is_whole &= not unreviewed
        error = "It is not in the plan. Run `preview --save-plan` again, or `up` without a plan."
        return [LayerReport(stack, Result.WAITING, error=error) for stack in unreviewed]

    def _runs(self, review: Review) -> StackRuns:
        return StackRuns(
            runner=self._runner,
            environment=self._environment,
            order=self._order,
            deployed=self._deployed,
            states=self.states,
            skipping=self._skipping,
            review=review,
            refresh=self._refresh,
            saved=self._saved,
            engine_plans=self._engine_plans,
        )


def rancher_url(layers: Sequence[LayerReport], before: Mapping[StackId, State]) -> str | None:
    """Return Rancher's address after an `up`, from the events of the stacks that ran and the states of the others."""
    finished = (layer for layer in layers if layer.done)
    outputs = (one.outputs if one.attempts else outputs_of(before.get(one.stack, [])) for one in finished)
    return next((url for url in map(RANCHER_URL.get, outputs) if isinstance(url, str)), None)


def _not_applied(previewed: LayerReport) -> LayerReport:
    if previewed.result is Result.FAILED:
        return replace(previewed, steps=[])
    return LayerReport(previewed.stack, Result.SKIPPED, error="The preview did not pass, so nothing was changed.")
