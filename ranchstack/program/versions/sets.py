"""The versions that an environment wants and those that it runs, under the same keys."""

from ..config.settings import EnvironmentSettings
from ..layers import LAYERS
from ..outputs import Outputs
from ..stacks import Part
from .layer import LayerVersions
from .table import kind_of


def wanted(settings: EnvironmentSettings) -> dict[str, str]:
    found = (entry for layer in LAYERS.values() for entry in layer.versions.wanted(settings).items())
    return {key: version for key, version in found if version}


def recorded(outputs: Outputs) -> dict[str, str]:
    """Return the versions that the outputs say were last deployed."""
    found = (entry for layer in LAYERS.values() for entry in layer.versions.recorded(outputs).items())
    return {key: version for key, version in found if version}


def part_of(key: str) -> Part:
    [name] = (name for name, layer in LAYERS.items() if kind_of(key) in layer.versions.guarded)
    return Part(name, key.partition(".")[2] or None)


def owner_of(key: str) -> LayerVersions:
    return LAYERS[part_of(key).layer].versions


def setting_of(key: str, settings: EnvironmentSettings) -> str:
    return owner_of(key).setting_of(key, settings)
