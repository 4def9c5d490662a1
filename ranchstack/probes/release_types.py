"""What the release probes take and return. These are apart from them so that `up` need not load their client."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, repr=False)
class Place:
    """Where a Helm release is."""

    kubeconfig: str
    namespace: str
    name: str


@dataclass(frozen=True, repr=False)
class DriftedObject:
    """One object that differs from its release's manifest."""

    key: str
    """A name that is unique within the release."""
    api_version: str
    kind: str
    namespace: str | None
    name: str
    missing: bool
    changes: list[tuple[tuple[Any, ...], Any, Any]]
    """Each path that differs, with its live value and its declared one."""

    def __str__(self) -> str:
        return f"{self.kind} {self.namespace}/{self.name}" if self.namespace else f"{self.kind} {self.name}"


@dataclass(frozen=True, repr=False)
class Compared:
    revision: int | None
    """It is None if the cluster has no record of the release."""
    version: str | None
    objects: list[DriftedObject] = field(default_factory=list)


@dataclass(frozen=True)
class NotCompared:
    reason: str
    kubeconfig_refused: bool = False
