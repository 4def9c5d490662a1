"""What a rotation did. The JSON field names are public."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from ..report import LayerReport, Result


class Phase(StrEnum):
    """The last step that is known to be done."""

    PENDING = "pending"
    CREATED = "made"
    """The new one exists, and consumers have the old."""
    MOVED = "moved"
    """Consumers are given the new one, and the old still works."""
    ROTATED = "rotated"


@dataclass(frozen=True)
class Outcome:
    name: str
    """The credential's name, such as backups.apps."""
    phase: Phase
    message: str = ""
    """What it waits for, or what a person has yet to do."""
    old: str | None = None
    new: str | None = None
    """These two name the credentials, and are no secret: an id or a public key."""

    def to_json(self) -> dict[str, Any]:
        return {"name": self.name, "phase": self.phase.value, "message": self.message, "old": self.old, "new": self.new}


@dataclass(frozen=True)
class Rotation:
    environment: str
    what: str
    credentials: list[Outcome]
    layers: list[LayerReport] = field(default_factory=list)
    """Each `up` of a stack, in order."""

    @property
    def status(self) -> int:
        """The exit status: 0 done, 1 failed, 3 waiting."""
        if any(layer.result in (Result.FAILED, Result.SKIPPED) for layer in self.layers):
            return 1
        return 0 if all(outcome.phase is Phase.ROTATED for outcome in self.credentials) else 3

    def to_json(self) -> dict[str, Any]:
        return {
            "environment": self.environment,
            "ok": self.status == 0,
            "what": self.what,
            "credentials": [outcome.to_json() for outcome in self.credentials],
            "layers": [layer.to_json() for layer in self.layers],
        }
