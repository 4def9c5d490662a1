"""Finds what a protected environment runs but could not restore."""

from dataclasses import dataclass

from ranchstack.program.backup_gaps import backup_gaps
from ranchstack.program.config.settings import RANCHER_DATA, EnvironmentSettings
from ranchstack.program.layers import LAYERS
from ranchstack.program.layers.rancher.outputs import API_TOKEN
from ranchstack.program.outputs import Outputs
from ranchstack.program.stacks import Part

from .inventory import deployed_sources, is_running


@dataclass(frozen=True)
class Uncovered:
    part: Part
    source: str
    """Its name in the `backup` commands."""
    reason: str
    """What is missing and how to add it, with no closing full stop."""

    def __str__(self) -> str:
        return f"{self.part}: {self.reason}"


def uncovered(settings: EnvironmentSettings, outputs: Outputs) -> list[Uncovered]:
    """Return the backups that the settings lack, and those that are in the settings but not deployed."""
    found = [Uncovered(gap.part, _source_of(gap.part), gap.message.removesuffix(".")) for gap in backup_gaps(settings)]
    if settings.disposable or not settings.backups:
        return found
    deployed = deployed_sources(settings, outputs)
    reason = "its backups are in the settings, but not deployed. Run `ranchstack up`"
    for layer in LAYERS.values():
        for source in layer.backup_sources(settings):
            has_data = API_TOKEN.is_in(outputs) if source == RANCHER_DATA else is_running(outputs, source)
            if has_data and not (source in deployed and is_running(outputs, source)):
                found.append(Uncovered(Part(layer.name, source if layer.per_cluster else None), source, reason))
    return found


def _source_of(part: Part) -> str:
    return part.cluster or LAYERS[part.layer].backup_name or part.layer
