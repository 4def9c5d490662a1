"""The versions of Rancher, cert-manager and the backup operator."""

from collections.abc import Awaitable

from ranchstack.components.rancher.names import NAMESPACE
from ranchstack.program.config.environment import Environment
from ranchstack.program.config.settings import EnvironmentSettings
from ranchstack.program.layers.cluster.access import known_kubeconfig
from ranchstack.program.outputs import Outputs
from ranchstack.program.stacks import StackId
from ranchstack.program.versions.layer import LayerVersions

from .outputs import API_TOKEN, CERT_MANAGER_VERSION, RANCHER_VERSION


class RancherVersions(LayerVersions):
    names = ("rancher", "certManager", "rancherBackup")
    guarded = ("rancher", "certManager")
    limited_by = "downstream"

    def is_used(self, name: str, settings: EnvironmentSettings, cluster: str | None) -> bool:
        rancher = settings.installed_rancher
        if name == "certManager":
            return rancher is not None and rancher.tls.source == "acme"
        return name == "rancher" or (rancher is not None and rancher.keeps_backups)

    def wanted(self, settings: EnvironmentSettings) -> dict[str, str | None]:
        return {
            "rancher": settings.versions.rancher if settings.rancher else None,
            "certManager": settings.versions.cert_manager if self.is_used("certManager", settings, None) else None,
        }

    def recorded(self, outputs: Outputs) -> dict[str, str | None]:
        return {"rancher": RANCHER_VERSION.get(outputs), "certManager": CERT_MANAGER_VERSION.get(outputs)}

    def reported(self, environment: Environment, stack: StackId, outputs: Outputs) -> dict[str, Awaitable[list[str]]]:
        kubeconfig = environment.settings.installed_rancher and known_kubeconfig(environment, outputs)
        return {"rancher": _image_tag(kubeconfig)} if kubeconfig else {}

    def is_managed(self, key: str, settings: EnvironmentSettings) -> bool:
        return settings.installed_rancher is not None

    def needs_backup(self, key: str, settings: EnvironmentSettings) -> bool:
        return key == "rancher" and self.is_managed(key, settings)

    def holds_data(self, key: str, outputs: Outputs) -> bool:
        return API_TOKEN.is_in(outputs)


async def _image_tag(kubeconfig: str) -> list[str]:
    """Read the version from the Deployment, which is there even when a failed upgrade has left Rancher down."""
    from ranchstack.components.kube import reader

    async with reader.connect(kubeconfig) as cluster:
        deployment = await cluster.get(reader.DEPLOYMENT, NAMESPACE, "rancher")
    images = {one["name"]: one["image"] for one in deployment["spec"]["template"]["spec"]["containers"]}
    return [str(images.get("rancher", "")).rpartition(":v")[2]]
