"""Rules for every chart's values: they hold no secret, as they are stored in plain text, and choose no version."""

import re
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
from ..settings import how_to_set

# Anchored at the end, so that passwordFile, secretName and existingSecret stay usable.
_SECRET_NAME = re.compile(r"(passw(or)?d|passphrase|token|(private|secret|secretaccess|api|license)key|clientsecret)$")
_SECRET_TEXT = re.compile(r"-----BEGIN [A-Z ]*PRIVATE KEY|://[^/\s:@]+:[^/\s@]+@|^--?[\w.-]*(password|token)=.", re.I)
_SWITCHES = (None, "", True, False)
_NAMES: dict[type[ChartSettings], str] = {
    RancherSettings: "rancher",
    CertManagerSettings: "cert-manager",
    RancherBackupSettings: "rancher-backup",
    FluxSettings: "flux2",
    FluxV1Settings: "flux",
    HelmOperatorSettings: "helm-operator",
}


def problems(parsed: Parsed) -> Iterator[Problem]:
    cure = f"Move it to the secret secretValues: {how_to_set('secretValues')}."
    versions = {"rancher": parsed.settings.versions.rancher, "cert-manager": parsed.settings.versions.cert_manager}
    for path, chart in _charts(parsed.settings, ""):
        name = chart.controller if isinstance(chart, IngressSettings) else _NAMES.get(type(chart), "")
        yield from version_problems(name, chart.values, f"{path}values", versions.get(name))
        for setting in _secrets(chart.values, f"{path}values"):
            if setting != "rancher.values.bootstrapPassword":  # which is refused in any form
                yield Problem(setting, f"this looks like a secret, and would be stored in plain text. {cure}")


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


def _secrets(value: Any, path: str, name: str = "") -> Iterator[str]:
    if isinstance(value, dict):
        for key, inner in value.items():
            # An environment variable is a name beside a value.
            yield from _secrets(inner, f"{path}.{key}", str(value.get("name", key) if key == "value" else key))
    elif isinstance(value, list):
        for index, inner in enumerate(value):
            yield from _secrets(inner, f"{path}.{index}")
    elif value not in _SWITCHES and (
        _SECRET_NAME.search(re.sub(r"[\W_]", "", name).lower()) or _SECRET_TEXT.search(str(value))
    ):
        yield path
