"""How the Rancher layer's applied settings are recorded."""

from ranchstack.program.config.settings import EnvironmentSettings
from ranchstack.program.effects.layer import LayerRecord, by_prefix
from ranchstack.program.effects.snapshot import Snapshot
from ranchstack.program.outputs import Outputs
from ranchstack.program.stacks import Part

from .outputs import RANCHER_URL

_RESOURCES = {
    "backup.retention": "backup.schedule",
    "backup.intervalHours": "backup.schedule",
    "backup.resourceSet": "backup.schedule",
    "backup": "backup.rancher-backup",
    "versions.rancherBackup": "backup.rancher-backup",
    "tls.certManager": "cert-manager",
    "versions.certManager": "cert-manager",
    "dns": "zone.record",
    "": "rancher",
}


class RancherRecord(LayerRecord):
    def other_settings(self, settings: EnvironmentSettings, part: Part) -> Snapshot:
        return super().other_settings(settings, part) if settings.installed_rancher else {}

    def exists(self, part: Part, outputs: Outputs) -> bool:
        return bool(RANCHER_URL.get(outputs))

    def resource_of(self, setting: str, part: Part, settings: EnvironmentSettings) -> str | None:
        return by_prefix(setting, _RESOURCES) if settings.installed_rancher else None
