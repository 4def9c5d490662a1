"""What is deployed, how its last run went, whether it works now, and whether it is up to date."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ranchstack.program.config.environment import Environment
from ranchstack.program.digests import settings_digest, upstream_digest
from ranchstack.program.health.symptoms import Verdict
from ranchstack.program.layers.backups.outputs import SNAPSHOTS
from ranchstack.program.layers.downstream.outputs import DOWNSTREAM
from ranchstack.program.outputs import DIGESTS
from ranchstack.program.stacks import Part, StackId, parts_of, stacks_of, upstream_of

from .backups.coverage import uncovered
from .backups.inventory import ClusterBackups, inventory
from .credentials import Credential, credentials
from .health import Health, check_health
from .last_results import NOT_DEPLOYED, LastResults
from .promotion.history import shared
from .pulumi_cli.backend import Backend, merged
from .pulumi_cli.engine import Engine
from .pulumi_cli.state import State, outputs_of

if TYPE_CHECKING:
    from ranchstack.probes.cluster_versions import Running

    from .cluster_status import ClusterStatus


@dataclass(frozen=True)
class LayerStatus:
    stack: StackId
    last_result: str = NOT_DEPLOYED
    """It is succeeded, failed, waiting, or not deployed."""
    last_run: str | None = None
    history: dict[str, list[str]] = field(default_factory=dict)
    """The versions that have run successfully, oldest first."""
    troubles: list[str] = field(default_factory=list)
    settings_changed: bool = False
    upstream_changed: bool = False
    backups: list[ClusterBackups] = field(default_factory=list)
    credentials: list[Credential] = field(default_factory=list)
    health_known: bool = True
    """It is False if all of its `troubles` are checks that could not tell."""
    warnings: list[str] = field(default_factory=list)
    """What is wrong with the Flux objects that the user's repository has added."""
    clusters: list["ClusterStatus"] = field(default_factory=list)

    @property
    def versions(self) -> dict[str, str]:
        return {name: versions[-1] for name, versions in shared(self.history).items()}

    @property
    def healthy(self) -> bool | None:
        return None if self.last_result == NOT_DEPLOYED else not self.troubles

    @property
    def reminders(self) -> list[str]:
        """Return its warnings, late backups and credentials that expire soon. It may be healthy all the same."""
        late = [f"backups.{one.cluster}: {one.trouble}" for one in self.backups if one.trouble]
        return self.warnings + late + [f"{one.name}: {one.problem}" for one in self.credentials if one.problem]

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
            "healthKnown": self.health_known,
            "troubles": self.troubles,
            "warnings": self.warnings,
            "settingsChanged": self.settings_changed,
            "upstreamChanged": self.upstream_changed,
            "backups": [one.to_json() for one in self.backups],
            "credentials": [one.to_json() for one in self.credentials],
            "clusters": [one.to_json() for one in self.clusters],
        }


def layer_statuses(backend: Backend, engine: Engine, environment: Environment) -> list[LayerStatus]:
    from .cluster_status import cluster_statuses  # every `up` loads this module

    settings, deployed = environment.settings, backend.deployed()
    states = {stack: deployment["resources"] for stack, deployment in backend.deployments(deployed).items()}
    outputs = {stack: outputs_of(state) for stack, state in states.items()}
    runs = backend.for_each(deployed, backend.last_run)
    # What destroy kept has no outputs, and is not a deployment.
    deployed = [stack for stack in deployed if outputs[stack] or runs[stack].get("kind") != "destroy"]
    in_use = any(stack.holds(part) for part in parts_of(settings) for stack in deployed)
    everything = merged(outputs.values())
    health, backups, expiring, running = _live(engine, environment, states, deployed) if in_use else ({}, [], [], {})
    gaps = uncovered(settings, everything)
    results = {stack: LastResults(outputs[stack], runs[stack]) for stack in deployed}

    def results_of(part: Part) -> LastResults | None:
        return next((found for stack, found in results.items() if stack.holds(part)), None)

    def status(stack: StackId) -> LayerStatus:
        found, clusters = health.get(stack, Health()), []
        if stack.holds(Part(DOWNSTREAM.layer)):
            clusters = cluster_statuses(settings, everything, results_of, found, running)
        if stack not in deployed:
            return LayerStatus(stack, clusters=clusters)
        digests = DIGESTS.entry(outputs[stack], str(stack)) or {}
        upstream = (outputs.get(needed, {}) for needed in upstream_of(stack, settings))
        problems = found.texts(Verdict.DRIFTED, Verdict.FAILING, Verdict.INCOMPLETE)
        problems += [str(gap) for gap in gaps if stack.holds(gap.part)]
        unknown = found.texts(Verdict.UNCHECKED, Verdict.INCONCLUSIVE)
        return LayerStatus(
            stack,
            last_result=results[stack].of_stack,
            last_run=runs[stack].get("endTime"),
            history=results[stack].history,
            troubles=problems + unknown,
            health_known=bool(problems) or not unknown,
            warnings=found.texts(Verdict.FOREIGN),
            settings_changed=digests.get("settings") != settings_digest(environment, stack),
            upstream_changed=bool(digests) and digests["upstream"] != upstream_digest(stack, upstream),
            backups=backups if stack.holds(Part(SNAPSHOTS.layer)) else [],
            credentials=[one for one in expiring if stack.holds(one.part)],
            clusters=clusters,
        )

    return list(map(status, dict.fromkeys([*stacks_of(environment.name, settings), *deployed])))


def _live(
    engine: Engine, environment: Environment, states: dict[StackId, State], deployed: list[StackId]
) -> tuple[dict[StackId, Health], list[ClusterBackups], list[Credential], Mapping[str, "Running"]]:
    """Ask the servers concurrently, because each may wait for a server that is down."""
    from .cluster_status import running_versions

    outputs = merged(map(outputs_of, states.values()))
    with ThreadPoolExecutor() as pool:
        backups = pool.submit(inventory, engine, environment.settings, outputs)
        expiring = pool.submit(credentials, engine, environment, outputs)
        running = pool.submit(running_versions, engine, outputs)
        health = check_health(engine, environment, states, deployed)
    return health, backups.result(), expiring.result(), running.result()
