"""No chart's values may choose a version."""

from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import BaseModel

from ranchstack.components.cluster.common import IngressSettings
from ranchstack.components.errors import Problem
from ranchstack.components.kube.chart import ChartSettings
from ranchstack.components.kube.images import secret_version_problems, version_problems
from ranchstack.components.kube.values import Values

from ..layers import LAYERS
from .settings import EnvironmentSettings


def problems(settings: EnvironmentSettings) -> Iterator[Problem]:
    names = {model: name for layer in LAYERS.values() for name, model in layer.charts.items()}
    versions = {"rancher": settings.versions.rancher, "cert-manager": settings.versions.cert_manager}
    for path, chart in _charts(settings, ""):
        name = chart.controller if isinstance(chart, IngressSettings) else names.get(type(chart), "")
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
