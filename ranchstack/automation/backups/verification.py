"""Verifies that each backup source's own key has the permissions that snapshots need, and that snapshots arrive."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from ranchstack import probes
from ranchstack.probes.backup_types import Failed
from ranchstack.program.outputs import Outputs

from ..pulumi_cli.engine import Engine
from .coverage import Uncovered
from .inventory import ClusterBackups

_PERMISSIONS = {"list": "s3:ListBucket", "put": "s3:PutObject", "get": "s3:GetObject", "delete": "s3:DeleteObject"}


@dataclass(frozen=True)
class Verification:
    """The result of `backup verify` for one backup source. `rights` and `troubles` are named as in its JSON."""

    backups: ClusterBackups
    refusals: Mapping[str, str | None]
    """S3's error code for each operation that was tried, or None if it succeeded."""
    error: str | None = None
    """Why no operation could be tried."""
    gaps: Sequence[str] = ()
    """What a restore would lack, whatever is in the bucket."""

    @property
    def rights(self) -> dict[str, bool | None]:
        """Whether the key has each permission, or None if that could not be tested."""
        return {name: not self.refusals[name] if name in self.refusals else None for name in _PERMISSIONS}

    @property
    def troubles(self) -> list[str]:
        """The problems that were found."""
        denied = [
            f"its key cannot {operation} in {self.backups.location} ({code}). It needs {_PERMISSIONS[operation]}"
            for operation, code in self.refusals.items()
            if code
        ]
        if self.error or self.refusals.get("list"):  # this is also why the snapshots are unknown
            return [*self.gaps, *([self.error] if self.error else denied)]
        return [*self.gaps, *denied, *filter(None, [self.backups.trouble])]

    def to_json(self) -> dict[str, Any]:
        shown = {key: value for key, value in self.backups.to_json().items() if key != "trouble"}
        return {**shown, "ok": not self.troubles, "rights": self.rights, "troubles": self.troubles}


def verify_backups(
    engine: Engine, outputs: Outputs, inventory: list[ClusterBackups], uncovered: list[Uncovered]
) -> list[Verification]:
    """Return a result for each backup source in `inventory`, and for each other one that is `uncovered`."""
    tested = engine.probe(probes.snapshots.permissions, outputs, [backups.cluster for backups in inventory])

    def verification(backups: ClusterBackups) -> Verification:
        gaps = [gap.reason for gap in uncovered if gap.source == backups.cluster]
        if isinstance(result := tested.get(backups.cluster, {}), Failed):
            return Verification(backups, {}, error=result.reason, gaps=gaps)
        return Verification(backups, result, gaps=gaps)

    unlisted = dict.fromkeys(gap.source for gap in uncovered if gap.source not in tested)
    absent = [ClusterBackups(cluster=name, location="", interval=timedelta(), deployed=False) for name in unlisted]
    return list(map(verification, [*inventory, *absent]))
