"""Checks that all which a restore needs is at hand, and chooses its steps. It changes nothing."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from ranchstack.components.errors import Refused
from ranchstack.program.config.environment import Environment
from ranchstack.program.config.settings import LOCAL, RANCHER_DATA
from ranchstack.program.stacks import Part

from ..pulumi_cli.backend import Backend
from ..pulumi_cli.engine import Engine, EngineError
from ..pulumi_cli.state import State
from ..server_tokens import KeptToken, kept_tokens
from .inventory import Snapshot
from .steps import RestoreStep, Shell


@dataclass(frozen=True)
class RestorePlan:
    cluster: str
    snapshot: Snapshot
    notes: list[str]
    """What was found about the token or the key, and what could not be checked."""
    steps: list[RestoreStep]

    def to_json(self) -> dict[str, Any]:
        steps = [asdict(step) for step in self.steps]
        return {"cluster": self.cluster, "snapshot": self.snapshot.to_json(), "notes": self.notes, "steps": steps}


class Restore(ABC):
    def __init__(
        self,
        backend: Backend,
        engine: Engine,
        environment: Environment,
        outputs: Mapping[str, Any],
        cluster: str,
        snapshot: Snapshot,
    ) -> None:
        self._backend, self._engine, self._environment, self._outputs = backend, engine, environment, outputs
        self._cluster, self._snapshot = cluster, snapshot
        self._shell = Shell(environment.name, cluster, outputs)
        self._notes: list[str] = []

    def plan(self) -> RestorePlan:
        """Raises `Refused` over what is not at hand."""
        return RestorePlan(self._cluster, self._snapshot, self._notes, self._steps())

    @abstractmethod
    def _steps(self) -> list[RestoreStep]: ...

    def _needed_token(self) -> str | None:
        """Returns the hash of the server token that the snapshot needs, if the snapshot says."""
        asked = {"outputs": self._outputs, "writer": self._cluster, "name": self._snapshot.name}
        metadata: dict[str, str] = self._engine.probe("snapshots", "metadata", **asked)
        return metadata.get("rke2-token-hash")

    def _token(
        self, needed: str | None, *, in_use: str | None, kept: list[KeptToken] | None = None
    ) -> KeptToken | None:
        """The token that must first be put in place, if any. `needed` and `in_use` are hashes."""
        if needed and needed == in_use:
            self._notes.append(f"It needs the server token with the hash {needed}, which the cluster has now.")
            return None
        kept = self._kept() if kept is None else kept
        readable = [token for token in kept if token.hash]
        if not needed and (in_use or readable):
            others = "; ".join(f"`{token.command}`" for token in readable if token.hash != in_use)
            self._notes.append(
                "It does not say which server token it needs, so these steps take the cluster's own."
                + (f" If RKE2 cannot decrypt it, these print the others: {others}." if others else "")
            )
            return None
        if match := next((token for token in readable if token.hash == needed), None):
            self._notes.append(f"It needs the server token with the hash {needed}, which is in {match.place}.")
            return match
        unread = "".join(f" {token.place} cannot be read: {token.problem}." for token in kept if token.problem)
        which = f"the server token with the hash {needed}" if needed else "a server token"
        raise self._refusal(f"it needs {which}, and no such token is kept.{unread} Choose another snapshot.")

    def _kept(self) -> list[KeptToken]:
        try:
            return kept_tokens(self._engine, self._environment, self._cluster, self._outputs)
        except EngineError as error:
            raise self._refusal(f"its server token cannot be looked for. {error}") from None

    def _state(self, layer: str) -> State:
        stacks = [stack for stack in self._backend.deployed() if stack.holds(Part(layer))]
        return [resource for state in self._backend.states(stacks).values() for resource in state]

    def _not_deployed(self) -> Refused:
        layer = "cluster" if self._cluster in (LOCAL, RANCHER_DATA) else "downstream"
        cure = f"Run `ranchstack up {self._environment.name} --layer {layer}` first."
        return self._refusal(f"there is no cluster to restore it into. {cure}")

    def _refusal(self, reason: str) -> Refused:
        return Refused.because(self._snapshot.name, reason)
