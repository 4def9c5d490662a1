"""One operation on a set of stacks: in order, each within its deadline, and again after an error that passes."""

import time
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from pulumi import automation

from ranchstack import policies
from ranchstack.policies.config import pack_config
from ranchstack.program import consent, references, renewals
from ranchstack.program.layers import StackId
from ranchstack.program.settings import EnvironmentSettings

from . import deletions
from .backend import Backend, json_file
from .engine import INTERRUPTED, Engine, EngineError, complaint
from .events import EventLog
from .leftovers import require_destroyed
from .options import RunOptions
from .report import LayerReport, Observer, Result
from .retries import FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS, RetryPolicy
from .schedule import run_in_order
from .scratch import Scratch
from .selection import consumers
from .state import outputs_of
from .token_runs import TokenRun

Order = Mapping[StackId, list[StackId]]
# The report of a stack that is not to be run, given the reports of those before it.
Hold = Callable[[StackId, list[LayerReport]], LayerReport | None]
Operate = Callable[[automation.Stack, EventLog], object]


def _never(stack: StackId, earlier: list[LayerReport]) -> None:
    return None


class Runner:
    def __init__(
        self,
        backend: Backend,
        engine: Engine,
        observer: Observer,
        options: RunOptions,
        variables: Mapping[str, str] | None = None,
        scratch: Scratch | None = None,
    ) -> None:
        """`variables` go to the program. With `scratch`, previews write nothing to the backend."""
        self.backend, self.options, self._scratch = backend, options, scratch
        self._variables = {**consent.as_variable(options.allow), **(variables or {})}
        self._engine, self._observer, self._retries = engine, observer, RetryPolicy(options.retry_on)

    @property
    def engine(self) -> Engine:
        return self._engine

    @property
    def observer(self) -> Observer:
        return self._observer

    def also_allow(self, names: Iterable[str]) -> None:
        self.options = replace(self.options, allow=[*self.options.allow, *names])
        self._variables |= consent.as_variable(self.options.allow)

    def postpone_renewals(self) -> None:
        """A saved plan cannot foresee a new token."""
        self._variables[renewals.VARIABLE] = renewals.LATER

    def deploy(
        self,
        before: Order,
        hold: Hold,
        settings: EnvironmentSettings,
        *,
        planning: bool,
        refresh: bool = False,
        plans: Mapping[StackId, Path] | None = None,
    ) -> list[LayerReport]:
        """With the policy pack. A preview writes the files of `plans`, and `up` keeps to them."""
        with json_file(pack_config(settings.exempt_resources, advisory=settings.disposable)) as config:

            def operate(stack: automation.Stack, log: EventLog) -> object:
                plan = (plans or {}).get(log.stack)
                run: Callable[..., Any] = stack.preview if planning else stack.up
                return run(
                    policy_packs=[str(Path(policies.__file__).parent)],
                    policy_pack_configs=[config],
                    refresh=refresh,
                    plan=plan and str(plan),
                    config_file=self._scratch and self._scratch.settings_file,
                    on_event=log.record,
                )

            return self._run("preview" if planning else "up", before, operate, hold, refresh=refresh)

    def compare(self, stacks: list[StackId], *, refresh: bool) -> list[LayerReport]:
        """Previews that only look for differences. A refresh inside a preview writes nothing."""
        before: Order = {stack: [] for stack in stacks}

        def operate(stack: automation.Stack, log: EventLog) -> object:
            return stack.preview(refresh=refresh, on_event=log.record)

        return self._run("preview", before, operate, refresh=refresh)

    def destroy(self, stacks: list[StackId], *, planning: bool, sparing: Collection[StackId] = ()) -> list[LayerReport]:
        """Consumers first. In the stacks of `sparing`, protected resources stay."""

        def operate(stack: automation.Stack, log: EventLog) -> None:
            destroy = stack.preview_destroy if planning else stack.destroy
            destroy(on_event=log.record, exclude_protected=log.stack in sparing)
            if not planning:
                require_destroyed(self.backend, log.stack, keeping_protected=log.stack in sparing)

        before = {stack: consumers(stack, stacks) for stack in reversed(stacks)}
        return self._run("preview" if planning else "destroy", before, operate, destroying=True)

    def destroy_part(self, stack: StackId, urns: list[str]) -> list[LayerReport]:
        """Destroy these resources and all that depends on them."""

        def operate(own: automation.Stack, log: EventLog) -> object:
            return own.destroy(target=urns, target_dependents=True, on_event=log.record)

        return self._run("destroy", {stack: []}, operate)

    def _run(
        self,
        operation: str,
        before: Order,
        operate: Operate,
        hold: Hold = _never,
        *,
        refresh: bool = False,
        destroying: bool = False,
    ) -> list[LayerReport]:
        def outcome(stack: StackId, earlier: list[LayerReport]) -> LayerReport:
            if self._engine.interrupted.is_set():
                return LayerReport(stack, Result.SKIPPED, error=INTERRUPTED)
            if broken := [str(one.stack) for one in earlier if one.result in (Result.FAILED, Result.SKIPPED)]:
                return LayerReport(stack, Result.SKIPPED, error=f"{', '.join(broken)} did not finish.")
            if held := hold(stack, earlier):
                return held
            self._observer.started(stack)
            log = EventLog(stack, self._observer, operation == "preview")
            try:
                own = self._variables | self._own_variables(stack, operation, destroying=destroying)
            except EngineError as error:
                return log.report(str(error))

            def attempts(variables: Mapping[str, str]) -> LayerReport:
                return self._attempts(self.backend.stack(stack, {**own, **variables}), log, operate)

            if self._scratch and self._scratch.lacks(stack):  # it has no state, so no token either
                return attempts({})
            return TokenRun(self.backend, self._engine, log, attempts, refresh, operation == "destroy").run()

        def work(stack: StackId, earlier: list[LayerReport]) -> LayerReport:
            report = outcome(stack, earlier)
            self._observer.finished(report)
            return report

        def stop() -> None:
            self._observer.stopping()
            self._engine.interrupt()

        for stack in before:
            self.backend.link_settings(stack)
        self._observer.planned(operation, list(before))
        return run_in_order(before, work, stop, self.options.parallel)

    def _own_variables(self, stack: StackId, operation: str, *, destroying: bool) -> dict[str, str]:
        if self._scratch:
            return self._scratch.variables_for(stack, destroying=destroying)
        # The guards rest on a stack's reference to itself, which Pulumi Cloud answers in the middle of the update.
        if operation == "up" and self.backend.is_cloud and outputs_of(self.backend.states([stack])[stack]):
            return references.with_outputs(stack)
        return {}

    def _attempts(self, stack: automation.Stack, log: EventLog, operate: Operate) -> LayerReport:
        """Nothing is destroyed in between: each attempt goes on from the state that the last one left."""
        seconds, pause = self.options.timeout_seconds, FIRST_PAUSE_SECONDS
        deadline = time.monotonic() + seconds
        while True:
            log.begin_attempt()
            try:
                with self._engine.stopped_at(deadline, stack.name), deletions.watched(self.backend, self._engine, log):
                    operate(stack, log)
                return log.report(None)
            except (automation.CommandError, EngineError) as error:
                report = log.report(complaint(error))
            if self._engine.interrupted.is_set():
                return replace(report, result=Result.FAILED, error=INTERRUPTED)
            if time.monotonic() >= deadline:
                last = f" The last news: {log.last_news}" if log.last_news else ""
                return replace(report, result=Result.FAILED, error=f"It passed its deadline of {seconds:g} s.{last}")
            passing = report.result is Result.FAILED and not report.refused and self._retries.may_pass(log.errors)
            if not passing or report.attempts >= self.options.attempts or time.monotonic() + pause >= deadline:
                return report
            self._observer.progressed(log.stack, f"trying again in {pause} s after: {report.error}")
            self._engine.interrupted.wait(pause)
            pause = min(pause * 2, LONGEST_PAUSE_SECONDS)
