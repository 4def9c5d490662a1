from pydantic import Field

from ...backups.settings import SnapshotSchedule
from ...kube.chart import ChartSettings


class RancherBackupSettings(SnapshotSchedule, ChartSettings):
    """Encrypted backups of Rancher's own data, in the bucket of the backups layer."""

    interval_hours: int = Field(default=6, description="Hours between backups. Must divide a day.")
    retention: int = Field(default=21, ge=1, description="Backups to keep.")
    resource_set: str = Field(
        default="rancher-resource-set-full",
        min_length=1,
        description="The ResourceSet that says what is backed up. The default includes secrets.",
    )
