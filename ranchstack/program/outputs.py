"""Typed stack outputs. Each is declared once, with its secrecy. The names are in users' state: never change one."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from types import ModuleType
from typing import Any, Generic, NotRequired, TypedDict, TypeVar

from .layers import LAYERS

T = TypeVar("T")

Outputs = Mapping[str, Any]
"""A stack's outputs by name, as they are stored. Read them through their keys."""


@dataclass(frozen=True, eq=False)
class OutputKey(Generic[T]):
    name: str
    secret: bool = field(kw_only=True)
    """A stack reference tells secrets apart only by top-level name, so an output is secret whole or not at all."""
    internal: bool = field(default=False, kw_only=True)
    """Whether it is our own bookkeeping, which `ranchstack output` does not list."""
    outlives_its_part: bool = field(default=False, kw_only=True)
    """Whether a map keeps the entries of the clusters that are gone."""

    def is_in(self, outputs: Outputs) -> bool:
        return self.name in outputs

    def get(self, outputs: Outputs) -> T | None:
        value: T | None = outputs.get(self.name)
        return value

    def of(self, outputs: Outputs) -> T:
        """Return its value, or raise `KeyError` if it has not been exported."""
        value: T = outputs[self.name]
        return value


class MapKey(OutputKey[Mapping[str, T]]):
    """An output with an entry for each cluster, backup source or account."""

    def entries(self, outputs: Outputs) -> Mapping[str, T]:
        return self.get(outputs) or {}

    def entry(self, outputs: Outputs, name: str) -> T | None:
        return self.entries(outputs).get(name)


@dataclass(frozen=True, eq=False)
class Publication(Generic[T]):
    """A dataclass that one layer hands to later ones, with the output that carries each field across stacks."""

    layer: str
    type: type[T]
    fields: Mapping[str, OutputKey[Any]]
    entries_are_shared: bool = False
    """Whether any cluster may read any entry of its maps, and not only the entry of its own name."""


class Pause(TypedDict):
    reason: str
    instruction: str


class Unfinished(TypedDict):
    result: str
    """It is waiting, failed, or pending if no run has reached its changes."""
    inTurn: bool
    """Whether a rollout stopped at it."""
    pause: NotRequired[Pause]


# Any stack may have these.
WAITING_FOR = OutputKey[list[Pause]]("waitingFor", secret=False)
ADOPTED = MapKey[str]("adopted", secret=False, internal=True)
APPLIED = OutputKey[list[dict[str, str]]]("appliedSettings", secret=False, internal=True)
DIGESTS = MapKey[dict[str, str]]("inputDigests", secret=False, internal=True)
# It is secret because a digest of a short secret gives the secret away.
FINGERPRINTS = MapKey[dict[str, str]]("runFingerprints", secret=True, internal=True)
ENDED_EARLY_AT = OutputKey[str]("endedEarlyAt", secret=False, internal=True)
FINISHED = OutputKey[str]("finishedAt", secret=False, internal=True)
KEY_GENERATIONS = MapKey[dict[str, int]]("keyGenerations", secret=False, internal=True)
KEYS_CREATED = MapKey[str]("keysCreated", secret=False, internal=True)
# The commands note here the resources whose protection they have lifted for a run.
LIFTED = OutputKey[Any]("liftedProtection", secret=False, internal=True)
PROVEN = MapKey[list[str]]("provenVersions", secret=False, internal=True)
RENEWALS = MapKey[str]("renewals", secret=False, internal=True)
UNFINISHED = MapKey[Unfinished]("unfinishedParts", secret=False, internal=True)


def keys_in(module: ModuleType) -> tuple[OutputKey[Any], ...]:
    """Return the keys that `module` declares, so that no list of them can miss one."""
    return tuple(value for value in vars(module).values() if isinstance(value, OutputKey))


@cache
def declared_outputs() -> Mapping[str, OutputKey[Any]]:
    """Return every output that a stack can have, by name."""
    shared = [value for value in globals().values() if isinstance(value, OutputKey)]
    declared: dict[str, OutputKey[Any]] = {}
    for key in [*shared, *(key for layer in LAYERS.values() for key in layer.outputs)]:
        if declared.setdefault(key.name, key) is not key:
            raise TypeError(f"The output {key.name} is declared twice. Give one of the two another name.")
    return declared


def secret_outputs() -> frozenset[str]:
    return frozenset(name for name, key in declared_outputs().items() if key.secret)


def publications() -> list[Publication[Any]]:
    return [publication for layer in LAYERS.values() for publication in layer.publications]
