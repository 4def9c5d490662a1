"""The values of `versions` that have run successfully in a stack. Promotion trusts only these."""

from collections.abc import Mapping

from ..layers import Part, StackId, parts
from ..settings import EnvironmentSettings

PROVEN = "provenVersions"

_BY_LAYER = {
    "cluster": ("kubernetes", "traefik", "ingressNginx"),
    "rancher": ("rancher", "certManager", "rancherBackup"),
    "downstream": ("downstream",),
    "gitops": ("flux", "fluxSync", "helmOperator"),
}
_REMEMBERED = 20


def used_versions(settings: EnvironmentSettings, stack: StackId) -> dict[str, str]:
    """By their names under `versions`. One that is set but installs nothing proves nothing."""
    held = filter(stack.holds, parts(settings))
    return {name: version for part in held for name, version in versions_of(settings, part).items()}


def versions_of(settings: EnvironmentSettings, part: Part) -> dict[str, str]:
    """Return those that one part uses."""
    written, names = settings.versions.model_dump(by_alias=True), _BY_LAYER.get(part.layer, ())
    return {name: written[name] for name in names if written[name] and _is_used(name, settings, str(part.cluster))}


def _is_used(name: str, settings: EnvironmentSettings, cluster: str) -> bool:
    management, rancher = settings.cluster, settings.installed_rancher
    match name:
        case "traefik" | "ingressNginx":
            controller = "traefik" if name == "traefik" else "ingress-nginx"
            return management is not None and management.kind == "aks" and management.ingress.controller == controller
        case "certManager":
            return rancher is not None and rancher.tls.source == "acme"
        case "rancherBackup":
            return rancher is not None and rancher.keeps_backups
        case "downstream":
            downstream = settings.downstream[cluster]
            return downstream.kind != "imported" and downstream.kubernetes_version is None
        case "flux" | "fluxSync" | "helmOperator":
            flux = settings.gitops[cluster].flux
            if flux is None or name == "flux":
                return flux is not None and flux.version is None
            return name == ("fluxSync" if flux.generation == 2 else "helmOperator")
    return True


def extended(history: Mapping[str, list[str]], used: Mapping[str, str]) -> dict[str, list[str]]:
    """Oldest first, so the last of each runs now."""
    return {
        name: [*(earlier for earlier in history.get(name, []) if earlier != version), version][-_REMEMBERED:]
        for name, version in used.items()
    }
