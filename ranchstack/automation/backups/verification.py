"""Whether each writer's own key can do what snapshots need, and whether snapshots arrive."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from ..pulumi_cli.engine import Engine
from .coverage import Uncovered
from .inventory import ClusterBackups

RIGHTS = {"list": "s3:ListBucket", "put": "s3:PutObject", "get": "s3:GetObject", "delete": "s3:DeleteObject"}


@dataclass(frozen=True)
class Verification:
    backups: ClusterBackups
    refusals: Mapping[str, str | None]
    """For each right that was tried, the service's reason to refuse it, or `None`."""
    error: str | None = None
    """Why none could be tried."""
    gaps: Sequence[str] = ()
    """What a restore would lack, whatever the bucket holds."""

    @property
    def rights(self) -> dict[str, bool | None]:
        """`None` for one that could not be tried."""
        return {right: not self.refusals[right] if right in self.refusals else None for right in RIGHTS}

    @property
    def troubles(self) -> list[str]:
        refused = [
            f"its key cannot {right} in {self.backups.location} ({reason}). It needs {RIGHTS[right]}"
            for right, reason in self.refusals.items()
            if reason
        ]
        if self.error or self.refusals.get("list"):  # which is also why the snapshots are unknown
            return [*self.gaps, *([self.error] if self.error else refused)]
        return [*self.gaps, *refused, *filter(None, [self.backups.trouble])]

    def to_json(self) -> dict[str, Any]:
        shown = {key: value for key, value in self.backups.to_json().items() if key != "trouble"}
        return {**shown, "ok": not self.troubles, "rights": self.rights, "troubles": self.troubles}


def verified(
    engine: Engine, outputs: Mapping[str, Any], inventory: list[ClusterBackups], uncovered: list[Uncovered]
) -> list[Verification]:
    tried = engine.probe("snapshots", "rights", outputs=outputs, writers=[one.cluster for one in inventory])
    unlisted = dict.fromkeys(gap.source for gap in uncovered if gap.source not in tried)
    absent = [ClusterBackups(cluster=name, location="", interval=timedelta(), deployed=False) for name in unlisted]
    return [
        Verification(
            one,
            tried.get(one.cluster, {}).get("refusals", {}),
            tried.get(one.cluster, {}).get("error"),
            [gap.reason for gap in uncovered if gap.source == one.cluster],
        )
        for one in [*inventory, *absent]
    ]
