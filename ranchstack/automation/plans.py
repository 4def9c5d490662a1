"""A saved plan: the steps that a preview showed for each stack, and digests of what it read. It has no secret."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from ranchstack.components.errors import Problem, Refused
from ranchstack.components.reading import load_json
from ranchstack.program.config.environment import Environment
from ranchstack.program.digests import digest, settings_digest
from ranchstack.program.fingerprint import plan_inputs_digest
from ranchstack.program.stacks import StackId

from .report import LayerReport, Result, Step
from .reviewed import is_incidental, unreviewed

_MAX_BYTES, _MAX_VALUES = 64 * 1024 * 1024, 2_000_000
_FIX = "Run `preview --save-plan` again, and review that."
_MOST_LISTED = 10


class _Model(BaseModel):
    model_config = ConfigDict(defer_build=True)


class _NamedSteps(_Model):
    steps: list[str]
    """Such as "update rancher.rancher"."""
    plan: dict[str, Any] | None
    """The engine's own plan."""


class _Format1(_Model):
    format: Literal[1]
    environment: str
    settings: str
    stacks: dict[str, _NamedSteps]


class _Format2(_Model):
    format: Literal[2]
    environment: str
    settings: str
    inputs: str
    time: AwareDatetime
    stacks: dict[str, list[Step]]


def save(path: Path, environment: Environment, layers: Iterable[LayerReport], time: datetime) -> None:
    """Write the plan of a preview that began at `time`. A layer that must wait has the steps that were shown for it."""
    saved = {
        "format": 2,
        "environment": environment.name,
        "settings": settings_digest(environment, StackId(environment.name)),
        "inputs": _inputs_digest(environment),
        "time": time.isoformat(),
        "stacks": {str(layer.stack): list(map(asdict, layer.steps)) for layer in layers},
    }
    path.write_text(json.dumps(saved))


@dataclass(frozen=True)
class SavedPlan:
    stacks: Mapping[StackId, list[Step] | _NamedSteps]
    time: datetime | None = None
    """It renews the tokens that were due then. Format 1 has no time, and renews none."""

    @classmethod
    def load(cls, path: Path, environment: Environment) -> "SavedPlan":
        saved = _read(path)
        if saved.environment != environment.name:
            raise Refused.because("--plan", f"it is for {saved.environment}, not {environment.name}. {_FIX}")
        if saved.settings != settings_digest(environment, StackId(environment.name)):
            raise Refused.because("--plan", f"the settings have changed since it was saved. {_FIX}")
        if isinstance(saved, _Format2) and saved.inputs != _inputs_digest(environment):
            changed = "a setting, a secret, a file, another namespace's config or the project's code has changed"
            raise Refused.because("--plan", f"{changed} since it was saved. {_FIX}")
        stacks = {StackId.parse(name): steps for name, steps in saved.stacks.items()}
        return cls(stacks, saved.time if isinstance(saved, _Format2) else None)

    @property
    def engine_plans(self) -> dict[StackId, dict[str, Any]]:
        return {stack: one.plan for stack, one in self.stacks.items() if isinstance(one, _NamedSteps) and one.plan}

    def require_covers(self, previewed: Iterable[LayerReport]) -> None:
        """Refuse a plan that is out of date, before anything changes."""
        if problems := [
            Problem(str(layer.stack), f"{step} is not in the plan. {_FIX}")
            for layer in previewed
            for step in self.beyond(layer)
        ]:
            raise Refused(problems)

    def reason_to_wait(self, previewed: LayerReport) -> LayerReport | None:
        """Return the report of a stack whose preview, just before its turn, has steps that the plan lacks."""
        if not (steps := self.beyond(previewed)):
            return None
        more = [f"and {len(steps) - _MOST_LISTED} more"] if steps[_MOST_LISTED:] else []
        listed = "; ".join([*map(str, steps[:_MOST_LISTED]), *more])
        error = f"Now that the layers before it have run, it has steps that are not in the plan: {listed}. {_FIX}"
        return LayerReport(previewed.stack, Result.WAITING, error=error)

    def with_departures(self, applied: LayerReport) -> LayerReport:
        """Return the report of `up` with a warning for each change that no preview could show."""
        steps = (step for step in self.beyond(applied) if step.operation != "create")
        return replace(
            applied, warnings=[*applied.warnings, *(f"{step} ran, and is not in the plan." for step in steps)]
        )

    def beyond(self, layer: LayerReport) -> list[Step]:
        """Return the layer's steps that nobody has reviewed."""
        reviewed = self.stacks[layer.stack]
        if isinstance(reviewed, list):
            return unreviewed(layer.steps, reviewed)
        # Format 1 has only the engine's own steps, under its names for them.
        own = (step for step in layer.steps if not step.offline and step.operation not in ("protect", "unprotect"))
        named = ((f"{'delete' if step.operation == 'forget' else step.operation} {step.name}", step) for step in own)
        return [step for name, step in named if name not in reviewed.steps and not is_incidental(step)]


def _read(path: Path) -> _Format1 | _Format2:
    formats = TypeAdapter[_Format1 | _Format2](Annotated[_Format1 | _Format2, Field(discriminator="format")])
    try:
        with path.open(encoding="utf-8-sig") as file:
            document = load_json(file.read(_MAX_BYTES + 1), max_bytes=_MAX_BYTES, max_values=_MAX_VALUES)
        return formats.validate_python(document)
    except (OSError, UnicodeError, json.JSONDecodeError, ValidationError):
        raise Refused.because("--plan", f"{path} is not a plan that this ranchstack can read. {_FIX}") from None
    except ValueError as error:
        raise Refused.because("--plan", f"{path} cannot be read: {error}") from None


def _inputs_digest(environment: Environment) -> str:
    """Return a digest that also has the settings that steer only the commands, such as the order of a rollout."""
    return digest(plan_inputs_digest(environment), environment.settings.model_dump(mode="json", exclude_defaults=True))
