"""How the applied settings of each cluster's Flux and delegate are recorded."""

from ranchstack.components.gitops.v1.settings import FluxV1Settings
from ranchstack.program.config.settings import LOCAL, EnvironmentSettings
from ranchstack.program.effects.layer import LayerRecord, by_prefix
from ranchstack.program.stacks import Part

_FLUX_V1 = {"flux.helmOperator": "helm-operator", "versions.helmOperator": "helm-operator", "": "flux"}
_FLUX_2 = {
    **dict.fromkeys(("flux.url", "flux.branch", "flux.path", "flux.sync", "versions.fluxSync"), "flux2-sync"),
    "": "flux2",
}


class GitopsRecord(LayerRecord):
    def resource_of(self, setting: str, part: Part, settings: EnvironmentSettings) -> str:
        if setting.startswith("harness"):
            return "harness.deployment"
        flux = getattr(settings.gitops.get(str(part.cluster)), "flux", None)
        return by_prefix(setting, _FLUX_V1 if isinstance(flux, FluxV1Settings) else _FLUX_2)

    def covering_consent(self, setting: str, part: Part, settings: EnvironmentSettings) -> str | None:
        """A cluster's gitops cannot stay without the cluster, so consent to delete that is enough."""
        goes_with_cluster = setting == str(part) and part.cluster not in (LOCAL, *settings.downstream)
        return f"downstream.{part.cluster}.cluster" if goes_with_cluster else None
