"""One run of the engine on a stack, with Rancher's tokens seen to before it and after it."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace

from ranchstack.program.config.settings import LOCAL
from ranchstack.program.layers.downstream.outputs import DOWNSTREAM
from ranchstack.program.layers.rancher.outputs import RANCHER
from ranchstack.program.stacks import StackId

from . import revocation, stored_tokens
from .dead_tokens import usable_state
from .pulumi_cli.backend import Backend
from .pulumi_cli.engine import Engine, EngineError
from .pulumi_cli.events import EventLog
from .pulumi_cli.state import State
from .report import LayerReport, Result
from .scratch import edited_copy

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
    """For a preview, which then runs on a copy of the state with this change."""

    def run(self) -> LayerReport:
        stack = self.log.stack
        revokes = stack.layer in (None, DOWNSTREAM.layer) and not self.log.planning
        lends = _signs_in(stack) and (self.refresh or self.destroy)
        lends = lends or (self.refresh and stack.layer == RANCHER.layer)
        if not (revokes or lends or self.edit):
            return self._retried(self.attempts({}))
        with ExitStack() as lent:
            try:
                before = self.backend.deployment(stack)
                resources = before["resources"]
                if revokes and self.refresh and stored_tokens.generating(resources):
                    revocation.revoke_unused(self.backend, self.engine, stack, resources, before)
                place = self._lend(lent, resources) if lends else None
                if self.edit and place is None:
                    place = lent.enter_context(edited_copy(self.backend, stack, self.edit, refresh=self.refresh))
            except EngineError as error:
                return LayerReport(stack, Result.FAILED, error=str(error))
            report = self.attempts(place or {})
        report = report if lends else self._retried(report)
        return replace(report, warnings=[*report.warnings, *self._revoke(report, resources)]) if revokes else report

    def _lend(self, lent: ExitStack, resources: State) -> dict[str, str] | None:
        tools, in_copy = (self.backend, self.engine), self.log.planning
        state = usable_state(*tools, self.log.stack, resources, in_copy=in_copy, refresh=self.refresh, also=self.edit)
        return lent.enter_context(state)

    def _retried(self, report: LayerReport) -> LayerReport:
        """An `up` needs a token in the state only to delete something, so Rancher is asked only once it has failed."""
        failed = report.result is Result.FAILED and not report.refused and not self.engine.interrupted.is_set()
        if not failed or self.log.planning or not _signs_in(report.stack):
            return report
        with ExitStack() as lent:
            try:
                place = self._lend(lent, self.backend.deployment(report.stack)["resources"])
            except EngineError as error:
                return replace(report, error=f"{report.error}\n{error}")
            if place is None:
                return report
            self.log.observer.progressed(report.stack, "Rancher refuses a token in the state: trying with another")
            self.log.forget_warnings()
            return self.attempts(place)

    def _revoke(self, report: LayerReport, before: State) -> list[str]:
        untouched = not report.steps and (report.refused or (report.done and not stored_tokens.generating(before)))
        if untouched:
            return []
        try:
            now = self.backend.deployment(report.stack)
        except EngineError as error:
            return [f"Rancher's unused tokens were not revoked: {error}"]
        return revocation.revoke_unused(self.backend, self.engine, report.stack, before, now)


def _signs_in(stack: StackId) -> bool:
    """Whether its providers can hold a Rancher token."""
    return stack.layer in (None, DOWNSTREAM.layer) or stack.cluster not in (None, LOCAL)
