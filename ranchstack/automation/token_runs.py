"""One engine run on a stack, with refused Rancher tokens substituted before it and unused ones revoked after it."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace

from ranchstack.program.layers.downstream.outputs import DOWNSTREAM

from . import revocation, stored_tokens
from .pulumi_cli.backend import Backend
from .pulumi_cli.engine import Engine, EngineError
from .pulumi_cli.events import EventLog
from .pulumi_cli.state import State
from .rancher_credentials import needs_rancher
from .report import LayerReport, Result
from .scratch import edited_copy
from .token_substitution import usable_state

# Runs the engine, with more variables for it.
Attempts = Callable[[Mapping[str, str]], LayerReport]


@dataclass(frozen=True)
class TokenRun:
    backend: Backend
    engine: Engine
    log: EventLog
    attempts: Attempts
    refresh: bool = False
    destroy: bool = False
    edit: Callable[[State], None] | None = None
    """A change to the state for a preview, which then runs on a copy."""

    def run(self) -> LayerReport:
        stack = self.log.stack
        revokes = DOWNSTREAM.layer in stack.layers and not self.log.planning
        substitutes = needs_rancher(stack) and (self.refresh or self.destroy)
        if not (revokes or substitutes or self.edit):
            return self._retried(self.attempts({}))
        with ExitStack() as afterwards:
            try:
                before = self.backend.deployment(stack)
                resources = before["resources"]
                if revokes and self.refresh and stored_tokens.generating(resources):
                    revocation.revoke_unused(self.backend, self.engine, stack, resources, before)
                variables = self._substitute(afterwards, resources) if substitutes else None
                if self.edit and variables is None:
                    copy = edited_copy(self.backend, stack, self.edit, refresh=self.refresh)
                    variables = afterwards.enter_context(copy)
            except EngineError as error:
                return LayerReport(stack, Result.FAILED, error=str(error))
            report = self.attempts(variables or {})
        report = report if substitutes else self._retried(report)
        return replace(report, warnings=[*report.warnings, *self._revoke(report, resources)]) if revokes else report

    def _substitute(self, afterwards: ExitStack, resources: State) -> dict[str, str] | None:
        tools, in_copy = (self.backend, self.engine), self.log.planning
        state = usable_state(*tools, self.log.stack, resources, in_copy=in_copy, refresh=self.refresh, also=self.edit)
        return afterwards.enter_context(state)

    def _retried(self, report: LayerReport) -> LayerReport:
        """Run a failed `up` again if Rancher refuses a token in the state. `up` needs those only for deletions."""
        failed = report.result is Result.FAILED and not report.refused and not self.engine.interrupted.is_set()
        if not failed or self.log.planning or not needs_rancher(report.stack):
            return report
        with ExitStack() as afterwards:
            try:
                variables = self._substitute(afterwards, self.backend.deployment(report.stack)["resources"])
            except EngineError as error:
                return replace(report, error=f"{report.error}\n{error}")
            if variables is None:
                return report
            self.log.observer.progressed(report.stack, "Rancher refuses a token in the state: trying with another")
            self.log.forget_warnings()
            return self.attempts(variables)

    def _revoke(self, report: LayerReport, before: State) -> list[str]:
        untouched = not report.steps and (report.refused or (report.done and not stored_tokens.generating(before)))
        if untouched:
            return []
        try:
            now = self.backend.deployment(report.stack)
        except EngineError as error:
            return [f"Rancher's unused tokens were not revoked: {error}"]
        return revocation.revoke_unused(self.backend, self.engine, report.stack, before, now)
