"""Changes to a running Flux that would cost applications, or leave none running."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ranchstack.components.errors import Problem
from ranchstack.components.settings import release_of

from ..settings import EnvironmentSettings
from ..versions.sets import setting_of

# The 2.18 charts drop an API version that older ones stored. This is the first that migrates the objects beforehand.
_MIGRATING_CHART = "2.18.3"


@dataclass(frozen=True, kw_only=True)
class DeployedFlux:
    generation: int
    version: str | None
    namespace: str | None
    stopped: bool


def deployed_flux(deployed: Mapping[str, Any], cluster: str) -> DeployedFlux | None:
    def output(key: str) -> Any:
        return (deployed.get(key) or {}).get(cluster)

    if not (output("fluxGenerations") or output("fluxVersions")):
        return None
    # A stack that names no generation is from before there was a choice.
    generation = int(output("fluxGenerations") or 2)
    return DeployedFlux(
        generation=generation,
        version=output("fluxVersions"),
        namespace=output("fluxNamespaces"),
        stopped=bool(output("fluxStopped")),
    )


def problems(settings: EnvironmentSettings, deployed: Mapping[str, Any]) -> Iterator[Problem]:
    for name, gitops in settings.gitops.items():
        wanted, before, setting = gitops.flux, deployed_flux(deployed, name), f"gitops.{name}.flux"
        if not (wanted and before):
            continue
        change = before.generation, wanted.generation
        if change == (1, 2) and not before.stopped:
            yield Problem(
                f"{setting}.generation",
                "Flux v1 still runs, and helm-operator uninstalls each application whose old HelmRelease goes. "
                "First run `up` with generation: 1 and stopped: true, then convert the repository, then set "
                "generation: 2. docs/gitops.md has the steps.",
            )
        elif change == (2, 1):
            yield Problem(
                f"{setting}.generation",
                f"Flux 2 runs here, and both would apply the repository at once. Remove {setting} and run `up`, "
                "which leaves the applications, then add it with generation: 1.",
            )
        elif change == (2, 2) and _cannot_migrate(before.version, wanted.version or settings.versions.flux):
            yield Problem(
                setting_of(f"flux.{name}", settings),
                "this chart drops API versions that the cluster may still store, and cannot migrate them, so the "
                f"upgrade could fail half way. Use {_MIGRATING_CHART} or later.",
            )


def _cannot_migrate(running: str | None, wanted: str | None) -> bool:
    first = release_of(_MIGRATING_CHART)
    return bool(running and wanted and release_of(running) < first[:2] <= release_of(wanted) < first)
