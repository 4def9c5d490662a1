"""The versions of the management cluster and of its ingress controller."""

from collections.abc import Awaitable

from ranchstack.program.config.environment import Environment
from ranchstack.program.config.settings import EnvironmentSettings
from ranchstack.program.outputs import Outputs
from ranchstack.program.stacks import StackId
from ranchstack.program.versions.layer import LayerVersions

from . import cluster_kind
from .outputs import KUBECONFIG, KUBERNETES_VERSION

_CHARTS = {"traefik": "traefik", "ingressNginx": "ingress-nginx"}


class ClusterVersions(LayerVersions):
    names = ("kubernetes", *_CHARTS)
    guarded = ("kubernetes",)
    limited_by = "rancher"

    def is_used(self, name: str, settings: EnvironmentSettings, cluster: str | None) -> bool:
        kind = cluster_kind(settings)
        return name not in _CHARTS or (kind is not None and kind.ingress_chart == _CHARTS[name])

    def wanted(self, settings: EnvironmentSettings) -> dict[str, str | None]:
        return {"kubernetes": settings.versions.kubernetes} if settings.cluster else {}

    def recorded(self, outputs: Outputs) -> dict[str, str | None]:
        return {"kubernetes": KUBERNETES_VERSION.get(outputs)}

    def reported(self, environment: Environment, stack: StackId, outputs: Outputs) -> dict[str, Awaitable[list[str]]]:
        kind = cluster_kind(environment.settings)
        kubeconfig = kind.kubeconfig(environment, outputs) if kind else None
        request = kind.reported_versions(kubeconfig) if kind and kubeconfig else None
        return {"kubernetes": request} if request else {}

    def needs_backup(self, key: str, settings: EnvironmentSettings) -> bool:
        kind = cluster_kind(settings)
        return kind is not None and kind.is_managed

    def holds_data(self, key: str, outputs: Outputs) -> bool:
        return KUBECONFIG.is_in(outputs)
