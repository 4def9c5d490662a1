"""What a protected environment runs and could not restore."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ranchstack.program.backup_gaps import backup_gaps
from ranchstack.program.config.settings import LOCAL, RANCHER_DATA, EnvironmentSettings
from ranchstack.program.layers.rancher.outputs import RANCHER
from ranchstack.program.stacks import Part

from .inventory import is_running, writers

_PARTS = {RANCHER_DATA: Part("rancher"), LOCAL: Part("cluster")}


@dataclass(frozen=True)
class Uncovered:
    part: Part
    reason: str
    """What is missing and how to add it, with no closing full stop."""

    @property
    def source(self) -> str:
        """Its name in the `backup` commands."""
        return next((name for name, part in _PARTS.items() if part == self.part), str(self.part.cluster))

    def __str__(self) -> str:
        return f"{self.part}: {self.reason}"


def uncovered(settings: EnvironmentSettings, outputs: Mapping[str, Any]) -> list[Uncovered]:
    """Return what the settings leave out, and the backups that they have but that are not deployed."""
    found = [Uncovered(gap.part, gap.message.removesuffix(".")) for gap in backup_gaps(settings)]
    if settings.disposable or not settings.backups:
        return found
    deployed = writers(settings, outputs)
    for source in settings.backup_folders:
        holds_data = RANCHER.keys["token"] in outputs if source == RANCHER_DATA else is_running(outputs, source)
        if holds_data and not (source in deployed and is_running(outputs, source)):
            part = _PARTS.get(source, Part("downstream", source))
            found.append(Uncovered(part, "its backups are in the settings, but not deployed. Run `ranchstack up`"))
    return found
