"""What is deployed, how its last run went, whether it works now, and whether it is up to date."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

from ranchstack.program import layers
from ranchstack.program.digests import DIGESTS, settings_digest, upstream_digest
from ranchstack.program.environment import Environment
from ranchstack.program.layers import Part, StackId
from ranchstack.program.published import WAITING_FOR
from ranchstack.program.versions.proven import PROVEN

from .backend import Backend, merged
from .backups.inventory import ClusterBackups, inventory
from .credentials import Credential, credentials
from .engine import Engine

NOT_DEPLOYED = "not deployed"


@dataclass(frozen=True)
class LayerStatus:
    stack: StackId
    last_result: str = NOT_DEPLOYED
    """succeeded, failed, waiting, or not deployed."""
    last_run: str | None = None
    history: dict[str, list[str]] = field(default_factory=dict)
    """The versions that have run successfully, oldest first."""
    troubles: list[str] = field(default_factory=list)
    settings_changed: bool = False
    upstream_changed: bool = False
    backups: list[ClusterBackups] = field(default_factory=list)
    credentials: list[Credential] = field(default_factory=list)

    @property
    def versions(self) -> dict[str, str]:
        return {name: versions[-1] for name, versions in self.history.items()}

    @property
    def healthy(self) -> bool | None:
        return None if self.last_result == NOT_DEPLOYED else not self.troubles

    @property
    def reminders(self) -> list[str]:
        """Late backups, and credentials near their end. The layer may be healthy all the same."""
        late = [f"backups.{one.cluster}: {one.trouble}" for one in self.backups if one.trouble]
        return late + [f"{one.name}: {one.trouble}" for one in self.credentials if one.trouble]

    @property
    def needs_attention(self) -> bool:
        return self.last_result not in ("succeeded", NOT_DEPLOYED) or bool(self.troubles or self.reminders)

    def to_json(self) -> dict[str, Any]:
        return {
            "layer": self.stack.layer or "all",
            "stack": str(self.stack),
            "versions": self.versions,
            "lastResult": self.last_result,
            "lastRun": self.last_run,
            "healthy": self.healthy,
            "troubles": self.troubles,
            "settingsChanged": self.settings_changed,
            "upstreamChanged": self.upstream_changed,
            "backups": [one.to_json() for one in self.backups],
            "credentials": [one.to_json() for one in self.credentials],
        }


def layer_statuses(backend: Backend, engine: Engine, environment: Environment) -> list[LayerStatus]:
    settings, deployed = environment.settings, backend.deployed()
    outputs = backend.all_outputs(deployed, show_secrets=True)
    runs = backend.for_each(deployed, backend.last_run)
    # What destroy kept has no outputs, and is not a deployment.
    deployed = [stack for stack in deployed if outputs[stack] or runs[stack].get("kind") != "destroy"]
    parts = [part for part in layers.parts(settings) if any(stack.holds(part) for stack in deployed)]
    troubles, backups, held = _live(engine, environment, merged(outputs.values()), parts) if parts else ({}, [], [])

    def status(stack: StackId) -> LayerStatus:
        if stack not in deployed:
            return LayerStatus(stack)
        digests = outputs[stack].get(DIGESTS, {}).get(str(stack), {})
        upstream = (outputs.get(needed, {}) for needed in layers.upstream(stack, settings))
        # The engine records a destroy as succeeded even if it was cancelled. This one left the stack deployed.
        result = "failed" if runs[stack].get("kind") == "destroy" else runs[stack].get("result", "failed")
        return LayerStatus(
            stack,
            last_result="waiting" if WAITING_FOR in outputs[stack] else result,
            last_run=runs[stack].get("endTime"),
            history=outputs[stack].get(PROVEN, {}),
            troubles=[f"{part}: {trouble}" for part, trouble in troubles.items() if trouble and stack.holds(part)],
            settings_changed=digests.get("settings") != settings_digest(environment, stack),
            upstream_changed=bool(digests) and digests["upstream"] != upstream_digest(stack, upstream),
            backups=backups if stack.holds(Part("backups")) else [],
            credentials=[one for one in held if stack.holds(one.part)],
        )

    return list(map(status, dict.fromkeys([*layers.stacks(environment.name, settings), *deployed])))


def _live(
    engine: Engine, environment: Environment, outputs: dict[str, Any], parts: list[Part]
) -> tuple[dict[Part, str | None], list[ClusterBackups], list[Credential]]:
    """Side by side, because each may wait for a server that is down."""
    with ThreadPoolExecutor() as pool:
        backups = pool.submit(inventory, engine, environment.settings, outputs)
        held = pool.submit(credentials, engine, environment, outputs)
        troubles = engine.probe(
            "health", "troubles", outputs=outputs, parts=[(one.layer, one.cluster) for one in parts]
        )
    return dict(zip(parts, troubles, strict=True)), backups.result(), held.result()
