"""A saved plan: what a preview showed for each stack, with the engine's own plan that restricts `up` to it."""

import copy
import json
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from ranchstack.components.errors import Problem, Refused
from ranchstack.components.reading import load_json
from ranchstack.program.config.environment import Environment
from ranchstack.program.digests import settings_digest
from ranchstack.program.fingerprint import plan_inputs_digest
from ranchstack.program.stacks import StackId

from .pulumi_cli.markers import UNKNOWN
from .pulumi_cli.state import State, outputs_of
from .report import LayerReport
from .resource_types import STACK

_FORMAT = 1
_MAX_BYTES, _MAX_VALUES = 64 * 1024 * 1024, 2_000_000
_FIX = "Run `preview --save-plan` again, and review that."


class _Stack(BaseModel):
    steps: list[str]
    plan: dict[str, Any] | None


class _File(BaseModel):
    format: Literal[1]
    environment: str
    settings: str
    stacks: dict[str, _Stack]


def save(path: Path, environment: Environment, layers: Iterable[LayerReport], files: Mapping[StackId, Path]) -> None:
    """Write the plan. A layer that had to wait was not reviewed, so it is left out. Secrets stay encrypted."""
    stacks = {
        str(layer.stack): {
            "steps": sorted(_steps(layer)),
            "plan": json.loads(files[layer.stack].read_text()) if layer.stack in files else None,
        }
        for layer in layers
        if layer.done
    }
    digests = {
        "settings": settings_digest(environment, StackId(environment.name)),
        "inputs": plan_inputs_digest(environment),
    }
    path.write_text(json.dumps({"format": _FORMAT, "environment": environment.name, **digests, "stacks": stacks}))


@dataclass(frozen=True)
class SavedPlan:
    stacks: dict[StackId, dict[str, Any]]

    @classmethod
    def load(cls, path: Path, environment: Environment) -> "SavedPlan":
        try:
            with path.open(encoding="utf-8-sig") as file:
                saved = load_json(file.read(_MAX_BYTES + 1), max_bytes=_MAX_BYTES, max_values=_MAX_VALUES)
            _File.model_validate(saved)
        except (OSError, UnicodeError, json.JSONDecodeError, ValidationError):
            raise Refused.because("--plan", f"{path} is not a plan that this ranchstack can read. {_FIX}") from None
        except ValueError as error:
            raise Refused.because("--plan", f"{path} cannot be read: {error}") from None
        if saved["environment"] != environment.name:
            raise Refused.because("--plan", f"it is for {saved['environment']}, not {environment.name}. {_FIX}")
        if saved["settings"] != settings_digest(environment, StackId(environment.name)):
            raise Refused.because("--plan", f"the settings have changed since it was saved. {_FIX}")
        if saved.get("inputs") not in (None, plan_inputs_digest(environment)):  # 0.2.0 did not record them
            changed = "a secret, a file, another namespace's config or the project's code has changed"
            raise Refused.because("--plan", f"{changed} since it was saved. {_FIX}")
        return cls({StackId.parse(name): stack for name, stack in saved["stacks"].items()})

    def require_covers(self, previewed: Iterable[LayerReport]) -> None:
        """Refuse any step that is not in the plan. The engine would do so only after it had applied the others."""
        if problems := [
            Problem(str(layer.stack), f"{step} is not in the plan. {_FIX}")
            for layer in previewed
            for step in _steps(layer).difference(self.stacks[layer.stack]["steps"])
        ]:
            raise Refused(problems)

    def write(
        self, files: Mapping[StackId, Path], previewed: Iterable[LayerReport], states: Mapping[StackId, State]
    ) -> None:
        """Write the engine's plans. `previewed` is the fresh preview, and `states` are from before it."""
        exported = {layer.stack: layer.outputs for layer in previewed}
        for stack, path in files.items():
            stored = outputs_of(states.get(stack, []))
            path.write_text(json.dumps(_with_any_outputs(self.stacks[stack]["plan"], stored, exported.get(stack, ()))))


def _with_any_outputs(plan: dict[str, Any], stored: Collection[str], exported: Iterable[str]) -> dict[str, Any]:
    """Return the engine's plan, changed so that each of these stack outputs may have any value or be absent.

    Another release of ranchstack exports other outputs, and the engine would object only after it had applied every
    change. It allows an unknown value to be absent, but only an unknown update allows a stored output to be deleted.
    """
    plan = copy.deepcopy(plan)
    for resource in plan.get("resourcePlans", {}).values():
        if (goal := resource.get("goal")) and goal["type"] == STACK:
            planned = goal.get("outputDiff", {}).get("adds", {})
            new = [name for name in (*planned, *exported) if name not in stored]
            goal["outputDiff"] = {"adds": dict.fromkeys(new, UNKNOWN), "updates": dict.fromkeys(stored, UNKNOWN)}
    return plan


def _steps(layer: LayerReport) -> set[str]:
    """Return the engine's own steps, under its names for them."""
    return {
        f"{'delete' if step.operation == 'forget' else step.operation} {step.name}"
        for step in layer.steps
        if not step.offline and step.operation not in ("protect", "unprotect")
    }
