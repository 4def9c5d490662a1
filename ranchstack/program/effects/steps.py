"""The resource under whose step a plan shows the effect of a setting."""

from ..layers import Part
from ..settings import EnvironmentSettings

# By layer or kind, and then by the start of the setting's path within it. The first that fits is taken.
_RESOURCES = {
    "managed": {"oldVersionDays": "expiry", "": "bucket"},
    "aks": {
        "userPools.": "pool.{name}",
        "ingress.": "ingress.{controller}",
        "versions.traefik": "ingress.traefik",
        "versions.ingressNginx": "ingress.ingress-nginx",
        "logAnalytics.retentionDays": "logs",
        "": "aks",
    },
    "rke2": {
        "api.private": "api-balancer",
        "api.": "api-firewall",
        "ingress.internal": "ingress-balancer",
        "ingress.allowedCidrs": "ingress-firewall",
        "": "plan",
    },
    "rancher": {
        "backup.retention": "backup.schedule",
        "backup.intervalHours": "backup.schedule",
        "backup.resourceSet": "backup.schedule",
        "backup": "backup.rancher-backup",
        "versions.rancherBackup": "backup.rancher-backup",
        "tls.certManager": "cert-manager",
        "versions.certManager": "cert-manager",
        "dns": "zone.record",
        "": "rancher",
    },
    "downstream": {"": "cluster"},
    "flux1": {"flux.helmOperator": "helm-operator", "versions.helmOperator": "helm-operator", "": "flux"},
    "flux2": {
        **dict.fromkeys(("flux.url", "flux.branch", "flux.path", "flux.sync", "versions.fluxSync"), "flux2-sync"),
        "": "flux2",
    },
}


def step_of(setting: str, part: Part, settings: EnvironmentSettings) -> str | None:
    """Return its logical name, or None for a setting that concerns no one resource."""
    inner, table, cluster = setting.removeprefix(str(part)).removeprefix("."), part.layer, settings.cluster
    if inner == "disposable" or ".bindings" in setting or "serviceAccounts" in inner or "tokenStore" in inner:
        return None
    if part.layer in ("backups", "cluster"):
        table = getattr(getattr(settings, part.layer), "kind", "")
    elif part.layer == "rancher" and not settings.installed_rancher:
        return None
    elif part.layer == "gitops":
        if inner.startswith("harness"):
            return f"{part}.harness.deployment"
        flux = getattr(settings.gitops.get(str(part.cluster)), "flux", None)
        table = f"flux{flux.generation if flux else 2}"
    resource = next((name for start, name in _RESOURCES.get(table, {}).items() if inner.startswith(start)), None)
    controller = cluster.ingress.controller if cluster and cluster.kind == "aks" else ""
    return resource and f"{part}.{resource.format(name=[*inner.split('.'), ''][1], controller=controller)}"
