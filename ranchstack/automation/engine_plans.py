"""The engine's own plans, with which it holds a run to the preview that was just compared with a saved plan.

`preview` saves none: the engine cannot resume one, and it has the state's secrets under today's key.
"""

import copy
import json
import shutil
import tempfile
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from ranchstack.program.outputs import declared_outputs
from ranchstack.program.stacks import StackId

from .pulumi_cli.markers import UNKNOWN
from .pulumi_cli.state import State, outputs_of
from .report import LayerReport
from .resource_types import RENEWED_TOKENS, STACK


class EnginePlans:
    """It gives files only inside its `with` block."""

    def __init__(self, saved: Mapping[StackId, dict[str, Any]] | None = None) -> None:
        """`saved` are those in a plan of format 1. They are its only record of values, so they come first."""
        self._saved = saved or {}
        self._folder: Path | None = None

    def __enter__(self) -> None:
        self._folder = Path(tempfile.mkdtemp(prefix="ranchstack-"))

    def __exit__(self, *_: object) -> None:
        if self._folder:
            shutil.rmtree(self._folder)
        self._folder = None

    def for_preview(self, stack: StackId) -> Path | None:
        """Return the file to write. A preview that stops writes none, and must not leave an earlier one's."""
        if file := self._file(stack):
            file.unlink(missing_ok=True)
        return file

    def for_up(self, previewed: LayerReport, state: State) -> Path | None:
        """Return the file from the stack's newest preview, if the engine can follow it."""
        file = self._file(previewed.stack)
        # A preview has the old token in place of a renewed one. A first run has nothing to update or delete.
        renews = any(step.type in RENEWED_TOKENS for step in previewed.steps)
        plan = copy.deepcopy(self._saved.get(previewed.stack))
        if not file or not (plan or (state and not renews and file.exists())):
            return None
        plan = plan or json.loads(file.read_text())
        for resource in plan.get("resourcePlans", {}).values():
            if (goal := resource.get("goal")) and goal["type"] == STACK:
                goal["outputDiff"] = _any_outputs(outputs_of(state), [*declared_outputs(), *previewed.outputs])
        file.write_text(json.dumps(plan))
        return file

    def _file(self, stack: StackId) -> Path | None:
        return self._folder and self._folder / f"{stack}.json"


def _any_outputs(stored: Collection[str], exported: Collection[str]) -> dict[str, dict[str, str]]:
    """Return the diff that lets each of these stack outputs have any value or be absent.

    Only `up` learns some, and the engine would object after it had applied every change. It allows an unknown value to
    be absent, but only an unknown update allows a stored output to be deleted.
    """
    new = [name for name in exported if name not in stored]
    return {"adds": dict.fromkeys(new, UNKNOWN), "updates": dict.fromkeys(stored, UNKNOWN)}
