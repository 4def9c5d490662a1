"""The versions of Flux, under the keys `flux.NAME`. Only Flux 2 has them: the move from v1 has a guard of its own."""

from collections.abc import Mapping

from ranchstack.components.gitops.settings import FluxSettings
from ranchstack.program.config.settings import EnvironmentSettings
from ranchstack.program.outputs import Outputs
from ranchstack.program.versions.layer import LayerVersions

from .outputs import FLUX_GENERATIONS, FLUX_VERSIONS


class GitopsVersions(LayerVersions):
    names = ("flux", "fluxSync", "helmOperator")
    guarded = ("flux",)
    overridable = "flux"

    def is_used(self, name: str, settings: EnvironmentSettings, cluster: str | None) -> bool:
        if not (flux := settings.gitops[str(cluster)].flux):
            return False
        if name == "flux":
            return flux.version is None
        return name == ("fluxSync" if isinstance(flux, FluxSettings) else "helmOperator")

    def wanted(self, settings: EnvironmentSettings) -> dict[str, str | None]:
        return {
            f"flux.{name}": gitops.flux.version or settings.versions.flux
            for name, gitops in settings.gitops.items()
            if isinstance(gitops.flux, FluxSettings)
        }

    def recorded(self, outputs: Outputs) -> dict[str, str | None]:
        versions = FLUX_VERSIONS.entries(outputs)
        return {f"flux.{name}": versions[name] for name in versions if FLUX_GENERATIONS.entry(outputs, name) != 1}

    def setting_of(self, key: str, settings: EnvironmentSettings) -> str:
        name = key.partition(".")[2]
        has_own = getattr(settings.gitops[name].flux, "version", None)
        return self.override_setting(name) if has_own else "versions.flux"

    def overrides(self, settings: EnvironmentSettings) -> dict[str, str]:
        return {
            name: gitops.flux.version for name, gitops in settings.gitops.items() if gitops.flux and gitops.flux.version
        }

    def override_setting(self, cluster: str) -> str:
        return f"gitops.{cluster}.flux.version"

    def of_clusters(self, outputs: Outputs) -> Mapping[str, str]:
        return FLUX_VERSIONS.entries(outputs)
