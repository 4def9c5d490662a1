"""How a stack, and each of its parts, last ran. Pulumi's history has only one result for each run of the engine."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any

from ranchstack.program.outputs import ENDED_EARLY_AT, UNFINISHED, WAITING_FOR, Outputs
from ranchstack.program.stacks import Part

from .promotion.history import stored_history

NOT_DEPLOYED = "not deployed"


@dataclass(frozen=True)
class LastResults:
    outputs: Outputs
    run: Mapping[str, Any]
    """The stack's last `up` or `destroy`, from its history."""

    @cached_property
    def history(self) -> dict[str, list[str]]:
        return stored_history(self.outputs, lambda: self.run)

    @property
    def of_stack(self) -> str:
        """Return succeeded, failed or waiting. Parts whose changes are only pending make no difference."""
        if "failed" in self._unfinished:
            return "failed"
        if WAITING_FOR.get(self.outputs):
            return "waiting"
        if not self._went_as_planned:
            return "failed"
        return "waiting" if "waiting" in self._unfinished else "succeeded"

    def of(self, part: Part, *, exists: bool) -> str:
        """Return a part's own result. It is unknown after a failed run that did not record where it failed."""
        entry = UNFINISHED.entry(self.outputs, str(part))
        if entry and entry["result"] != "pending":
            return entry["result"]
        if not exists:
            return NOT_DEPLOYED
        if not self._went_as_planned and "failed" not in self._unfinished:
            return "unknown"
        return "pending" if entry else "succeeded"

    @cached_property
    def _unfinished(self) -> set[str]:
        return {entry["result"] for entry in UNFINISHED.entries(self.outputs).values()}

    @cached_property
    def _went_as_planned(self) -> bool:
        """Whether the run succeeded, or the program ended it. The engine calls that a failure too."""
        # The engine records a destroy as succeeded even if it was cancelled. This one left the stack deployed.
        if self.run.get("kind") != "update":
            return False
        if self.run.get("result") == "succeeded":
            return True
        ended, started = ENDED_EARLY_AT.get(self.outputs), self.run.get("startTime")
        return bool(ended and started and datetime.fromisoformat(ended) >= datetime.fromisoformat(started))
