"""The rows that `status` has for the downstream clusters."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ranchstack import probes
from ranchstack.program.config.settings import EnvironmentSettings
from ranchstack.program.health.symptoms import Verdict
from ranchstack.program.layers import LAYERS
from ranchstack.program.layers.downstream.clusters import kubernetes_version, provisioned_clusters
from ranchstack.program.layers.downstream.outputs import CLUSTER_IDS
from ranchstack.program.layers.gitops.outputs import FLUX_VERSIONS
from ranchstack.program.layers.rancher.access import published_api
from ranchstack.program.outputs import Outputs
from ranchstack.program.stacks import Part

from .health import Health
from .last_results import NOT_DEPLOYED, LastResults
from .pulumi_cli.engine import Engine, EngineError

if TYPE_CHECKING:
    from ranchstack.probes.cluster_versions import Running


@dataclass(frozen=True, kw_only=True)
class ClusterStatus:
    name: str
    display_name: str | None = None
    wave: int | None = None
    last_result: str = NOT_DEPLOYED
    healthy: bool | None = None
    health_known: bool = True
    running: str | None = None
    """The version of its API server, or None if Rancher reports none."""
    nodes: Mapping[str, int] = field(default_factory=dict)
    """How many nodes run each version."""
    wanted: str | None = None
    flux_applied: str | None = None
    """The version of the Flux chart, or None if there is none or its installation has not succeeded."""
    flux_wanted: str | None = None

    @property
    def runs_wanted(self) -> bool:
        """Whether the API server and every node have the wanted version. RKE1 reports one without its suffix."""
        return self.wanted is None or {self.running, *self.nodes} == {self.wanted.partition("-")[0]}

    def to_json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "displayName": self.display_name,
            "wave": self.wave,
            "lastResult": self.last_result,
            "healthy": self.healthy,
            "healthKnown": self.health_known,
            "kubernetes": {"running": self.running, "nodes": dict(self.nodes), "wanted": self.wanted},
            "flux": {"applied": self.flux_applied, "wanted": self.flux_wanted},
        }


def running_versions(engine: Engine, outputs: Outputs) -> Mapping[str, "Running"]:
    """Return what Rancher reports, by cluster id. If it does not answer, the health check says why."""
    if not CLUSTER_IDS.entries(outputs) or not (api := published_api(outputs)):
        return {}
    try:
        return engine.probe(probes.cluster_versions.running, api)
    except EngineError:
        return {}


def cluster_statuses(
    settings: EnvironmentSettings,
    outputs: Outputs,
    results_of: Callable[[Part], LastResults | None],
    health: Health,
    running: Mapping[str, "Running"],
) -> list[ClusterStatus]:
    """Return a row for each cluster, by wave. One that has left the settings keeps its row until it is deleted.

    `outputs` are those of all stacks. `results_of` finds the results of a part's stack, if that is deployed.
    """
    ids, provisioned = CLUSTER_IDS.entries(outputs), provisioned_clusters(settings)

    def row(name: str) -> ClusterStatus:
        part, own, cluster_id = Part("downstream", name), settings.downstream.get(name), ids.get(name)
        results, reported = results_of(part), running.get(cluster_id or "")
        symptoms = health.parts.get(part) if cluster_id else None
        failing = symptoms and symptoms.texts(Verdict.DRIFTED, Verdict.FAILING, Verdict.INCOMPLETE)
        unknown = symptoms and symptoms.texts(Verdict.UNCHECKED, Verdict.INCONCLUSIVE)
        flux = getattr(settings.gitops.get(name), "flux", None)
        return ClusterStatus(
            name=name,
            display_name=own.display_name if own else None,
            wave=own.wave if own else None,
            last_result=results.of(part, exists=bool(cluster_id)) if results else NOT_DEPLOYED,
            healthy=None if symptoms is None else not (failing or unknown),
            health_known=bool(failing) or not unknown,
            running=reported.api_server if reported else None,
            nodes=reported.nodes if reported else {},
            wanted=kubernetes_version(settings, provisioned[name]) if name in provisioned else None,
            flux_applied=_applied_flux(name, results_of(Part("gitops", name))),
            flux_wanted=flux and (flux.version or settings.versions.flux),
        )

    rows = map(row, {**settings.downstream, **ids})
    return sorted(rows, key=lambda one: (one.wave is None, one.wave, one.name))


def _applied_flux(name: str, results: LastResults | None) -> str | None:
    """A run that fails records the version that it tried, so that counts only if it has succeeded before."""
    if results is None or (version := FLUX_VERSIONS.entry(results.outputs, name)) is None:
        return None
    keys = "flux", LAYERS["gitops"].versions.override_setting(name)
    is_proven = any(results.history.get(key, [])[-1:] == [version] for key in keys)
    return version if is_proven or results.of(Part("gitops", name), exists=True) in ("succeeded", "pending") else None
