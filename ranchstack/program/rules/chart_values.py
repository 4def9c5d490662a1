"""Rules for every chart's values: they choose no version."""

from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import BaseModel

from ranchstack.components.cluster.common import IngressSettings
from ranchstack.components.errors import Problem
from ranchstack.components.gitops.settings import FluxSettings
from ranchstack.components.gitops.v1.settings import FluxV1Settings, HelmOperatorSettings
from ranchstack.components.kube.chart import ChartSettings
from ranchstack.components.kube.images import secret_version_problems, version_problems
from ranchstack.components.kube.values import Values
from ranchstack.components.rancher.acme.settings import CertManagerSettings
from ranchstack.components.rancher.backup.settings import RancherBackupSettings
from ranchstack.components.rancher.settings import RancherSettings

from ..parsing import Parsed

_NAMES: dict[type[ChartSettings], str] = {
    RancherSettings: "rancher",
    CertManagerSettings: "cert-manager",
    RancherBackupSettings: "rancher-backup",
    FluxSettings: "flux2",
    FluxV1Settings: "flux",
    HelmOperatorSettings: "helm-operator",
}


def problems(parsed: Parsed) -> Iterator[Problem]:
    versions = {"rancher": parsed.settings.versions.rancher, "cert-manager": parsed.settings.versions.cert_manager}
    for path, chart in _charts(parsed.settings, ""):
        name = chart.controller if isinstance(chart, IngressSettings) else _NAMES.get(type(chart), "")
        yield from version_problems(name, chart.values, f"{path}values", versions.get(name))


def secret_problems(secret_values: Mapping[str, Values]) -> Iterator[Problem]:
    """Check the secret `secretValues`, whose keys are CHART or CLUSTER/CHART."""
    for key, values in secret_values.items():
        yield from secret_version_problems(key.rpartition("/")[2], values, f"secretValues.{key}")


def _charts(settings: Any, path: str) -> Iterator[tuple[str, ChartSettings]]:
    if isinstance(settings, ChartSettings):
        yield path, settings
    if isinstance(settings, BaseModel):
        settings = {field.alias: getattr(settings, name) for name, field in type(settings).model_fields.items()}
    if isinstance(settings, dict):
        for key, inner in settings.items():
            yield from _charts(inner, f"{path}{key}.")
