"""`preview` and `up` of one environment: which stacks run, in what order, and what stops them beforehand."""

import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from ranchstack.components.errors import Problem, Refused
from ranchstack.program import layers as table
from ranchstack.program.environment import Environment
from ranchstack.program.guards import aks
from ranchstack.program.layers import LAYERS, StackId
from ranchstack.program.published import DOWNSTREAM, RETIRING_CLUSTERS, SNAPSHOTS
from ranchstack.program.versions.proven import PROVEN

from . import plans
from .backend import Backend, Deployments
from .backups.before_update import BeforeUpdate
from .check import check_environment
from .promotion.gate import require_promoted
from .promotion.history import History
from .protection import Protection, fates
from .report import LayerReport, Report, Result
from .runner import Runner
from .selection import require_unused, select
from .settled import Settled
from .state import outputs_of

Confirm = Callable[[Report], bool]


def declined() -> Refused:
    return Refused.because("", "You declined, and nothing was changed.")


def require_unlocked(backend: Backend, stacks: list[StackId]) -> None:
    """The engine would find a lock too, but only on reaching that stack, after it had changed the others."""
    cure = "Wait for that run. If it was killed, run `ranchstack recover`."
    if len(stacks) > 1 and (locks := backend.locks(stacks)):
        raise Refused(Problem(str(lock.stack), f"{lock}. {cure}") for lock in locks)


class Update:
    def __init__(self, runner: Runner, environment: Environment, deployed: list[StackId], *, refresh: bool) -> None:
        self._runner, self._environment, self._deployed, self._refresh = runner, environment, deployed, refresh
        self._plans: dict[StackId, Path] = {}
        self._settled = Settled(runner.backend, environment, {}, {}, {})
        wanted = table.stacks(environment.name, environment.settings)
        unwanted = [stack for stack in deployed if stack not in wanted]
        chosen = select([*wanted, *unwanted], runner.options, lambda stack: table.upstream(stack, environment.settings))
        self._live = [stack for stack in chosen if stack in wanted]
        # Removal goes backwards: what runs on a cluster goes before the cluster, and what it stood on after.
        going = [
            stack for stack in unwanted if stack in chosen or (stack.cluster and set(stack.may_need()) & set(chosen))
        ]
        require_unused(going, unwanted)
        self._early = [stack for stack in going if LAYERS[str(stack.layer)].per_cluster]
        self._late = [stack for stack in going if stack not in self._early]

    @property
    def stacks(self) -> list[StackId]:
        """All that this run covers, in its order."""
        return [*self._early, *self._live, *self._late]

    def preview(self, save_plan: Path | None = None) -> Report:
        if save_plan:
            self._runner.postpone_renewals()
        elif self._may_spare:
            self._read(self._live, sparing=True)
        return self._preview(save_plan)

    def _preview(self, save_plan: Path | None = None) -> Report:
        with self._plan_files(wanted=save_plan is not None) as files:
            report = Report(self._environment.name, "preview", self._run(planning=True))
            if save_plan and report.ok:
                plans.save(save_plan, self._environment, report.layers, files)
        return report

    def up(self, confirm: Confirm | None, plan: Path | None, history_of: Callable[[str], History]) -> Report:
        """Every stack is previewed before any is changed, so that a refusal anywhere changes nothing."""
        name, settings, allow = self._environment.name, self._environment.settings, self._runner.options.allow
        saved = plans.SavedPlan.load(plan, self._environment) if plan else None
        unreviewed = self._keep_to(saved) if saved else []
        deployments = self._read(self.stacks, sparing=self._may_spare and not saved)
        running = [*self._early, *self._settled.may_run(self._live), *self._late]
        require_unlocked(self._runner.backend, running)
        states = {stack: deployment["resources"] for stack, deployment in deployments.items()}
        histories = [(stack, outputs_of(state).get(PROVEN, {})) for stack, state in states.items()]
        require_promoted(settings, histories, history_of, allow)
        # With nothing deployed there may be no preview, and the cluster's own guard would come after other stacks.
        if not self._deployed and (problems := aks.problems(settings, {})):
            raise Refused(problems)
        protection = Protection(self._runner.backend, states, allow)
        if running:
            protection.require_consent_to_update(self._checked_removals(protection), disposable=settings.disposable)
        with protection.lifted(restore=not settings.disposable):
            # Where nothing exists and policies only advise, a preview could find nothing to refuse.
            if self._deployed or not settings.disposable or confirm:
                previewed = self._preview()
                protection.require_consent_to_update(fates(previewed.layers), disposable=settings.disposable)
                if not previewed.ok:
                    return Report(name, "up", [_not_applied(layer) for layer in previewed.layers])
                if saved:
                    saved.require_covers(previewed.layers)
                backups = BeforeUpdate(self._runner, self._environment, states, previewed.layers)
                if confirm and not confirm(previewed):
                    raise declined()
                backups.run()
            with self._plan_files(wanted=saved is not None) as files:
                if saved:
                    saved.write(files)
                return Report(name, "up", self._run(planning=False) + unreviewed)

    @property
    def _may_spare(self) -> bool:
        return not (self._runner.options.force or self._refresh)

    def _read(self, stacks: list[StackId], *, sparing: bool) -> Deployments:
        """Those that are deployed. With `sparing`, it also finds which need not run."""
        backend = self._runner.backend
        sealed = backend.sealed([stack for stack in stacks if stack in self._deployed])
        live = [stack for stack in sealed if sparing and stack in self._live]
        with ThreadPoolExecutor() as pool:  # decrypting keeps only one core busy
            runs = pool.submit(backend.for_each, live, backend.newest_run)
            secrets = pool.submit(lambda: backend.secrets(live[0]) if live and self._environment.secrets else {})
            deployments = backend.opened(sealed)
        if sparing:
            candidates = {stack: deployments[stack] for stack in live}
            self._settled = Settled(backend, self._environment, candidates, runs.result(), secrets.result())
            self._settled.run_those_with_dead_tokens(self._runner.engine, self._settled.may_run(self._live))
        return deployments

    def _keep_to(self, saved: plans.SavedPlan) -> list[LayerReport]:
        """Leave out the stacks that the plan lacks, and report them."""
        self._runner.postpone_renewals()
        unreviewed = [stack for stack in self.stacks if stack not in saved.stacks]
        for stacks in (self._early, self._live, self._late):
            stacks[:] = [stack for stack in stacks if stack in saved.stacks]
        error = "It is not in the plan. Run `preview --save-plan` again."
        return [LayerReport(stack, Result.WAITING, error=error) for stack in unreviewed]

    @contextmanager
    def _plan_files(self, *, wanted: bool) -> Iterator[dict[StackId, Path]]:
        with tempfile.TemporaryDirectory(prefix="ranchstack-") as folder:
            self._plans = {stack: Path(folder, f"{stack}.json") for stack in self._live if wanted}
            yield self._plans

    def _checked_removals(self, protection: Protection) -> dict[str, str]:
        """The graph under mocks sees what a preview cannot: layers that must wait, and every protected deletion."""
        disposable = self._environment.settings.disposable
        guarded = protection.guarded(disposable=disposable)
        if disposable and not guarded and not self._environment.settings.adopt:
            return {}
        checked = check_environment(self._environment)
        if not checked.ok:
            raise Refused(checked.problems)
        planned = {resource.name for resource in checked.resources}
        return {held.name: "delete" for held in guarded if held.name not in planned}

    def _run(self, *, planning: bool) -> list[LayerReport]:
        reports = self._runner.destroy(self._early, planning=planning)
        ready = all(report.done for report in reports)
        reports += self._deploy(self._live, planning=planning) if ready else _passed_over(self._live, Result.SKIPPED)
        if any(report.result in (Result.FAILED, Result.SKIPPED) for report in reports):
            return reports + _passed_over(self._late, Result.SKIPPED)
        if not planning and not self._plans and self._has_retired_clusters(reports):
            [again] = self._deploy([StackId(self._environment.name, SNAPSHOTS.layer)], planning=False)
            reports = [_combined(report, again) if report.stack == again.stack else report for report in reports]
        if planning or all(report.done for report in reports):
            return reports + self._runner.destroy(self._late, planning=planning)
        return reports + _passed_over(self._late, Result.WAITING)

    def _deploy(self, stacks: list[StackId], *, planning: bool) -> list[LayerReport]:
        settings = self._environment.settings

        def hold(stack: StackId, earlier: list[LayerReport]) -> LayerReport | None:
            ran = [report.stack for report in earlier if report.attempts and not planning]
            # A layer that waits on one cluster has still published the others.
            paused = [one.stack for one in earlier if not one.done and not LAYERS[one.layer].per_cluster]
            absent = [needed for needed in table.upstream(stack, settings) if needed not in [*self._deployed, *ran]]
            if pending := ", ".join(dict.fromkeys(map(str, [*paused, *absent]))):
                return LayerReport(stack, Result.WAITING, error=f"It needs {pending} to be deployed first.")
            if self._settled.spares(stack, ran):
                return LayerReport(
                    stack, Result.UNCHANGED, warnings=list(map(str, self._environment.warnings_of(stack)))
                )
            return None

        before = {stack: table.upstream(stack, settings) for stack in stacks}
        return self._runner.deploy(before, hold, settings, planning=planning, refresh=self._refresh, plans=self._plans)

    def _has_retired_clusters(self, reports: list[LayerReport]) -> bool:
        """Whether backups kept keys for clusters that the downstream layer has removed since."""
        done = {report.layer: report for report in reports if report.done}
        if SNAPSHOTS.layer not in done or "delete" not in getattr(done.get(DOWNSTREAM.layer), "changes", {}):
            return False
        return RETIRING_CLUSTERS in self._runner.backend.outputs(done[SNAPSHOTS.layer].stack)


def _passed_over(stacks: list[StackId], result: Result) -> list[LayerReport]:
    return [LayerReport(stack, result, error="An earlier layer did not finish.") for stack in stacks]


def _not_applied(previewed: LayerReport) -> LayerReport:
    if previewed.result is Result.FAILED:
        return replace(previewed, steps=[])
    return LayerReport(previewed.stack, Result.SKIPPED, error="The preview did not pass, so nothing was changed.")


def _combined(first: LayerReport, second: LayerReport) -> LayerReport:
    return replace(second, steps=first.steps + second.steps, seconds=first.seconds + second.seconds)
