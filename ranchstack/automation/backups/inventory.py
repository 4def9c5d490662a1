"""Each writer's snapshots, and whether the newest is as fresh as its schedule promises."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from typing import Any

from ranchstack.program.config.settings import LOCAL, RANCHER_DATA, EnvironmentSettings
from ranchstack.program.layers.backups.outputs import SNAPSHOTS
from ranchstack.program.layers.cluster.outputs import MANAGEMENT
from ranchstack.program.layers.downstream.outputs import DOWNSTREAM

from ..pulumi_cli.engine import Engine

RANCHER_BACKUP_VERSION = "rancherBackupVersion"

_LEAST_GRACE = timedelta(minutes=30)


class Freshness(StrEnum):
    FRESH = "fresh"
    NOT_DUE = "not due"
    """The cluster does not run yet, or is too young for its schedule to have come round."""
    STALE = "stale"
    MISSING = "missing"
    UNKNOWN = "unknown"
    """The bucket could not be listed."""
    NOT_DEPLOYED = "not deployed"
    """What wrote these snapshots has been removed."""


@dataclass(frozen=True)
class Snapshot:
    name: str
    size: int
    taken: datetime
    """When it reached the bucket."""

    @classmethod
    def of(cls, listed: Mapping[str, Any]) -> "Snapshot":
        return cls(listed["name"], listed["size"], datetime.fromisoformat(listed["taken"]))

    @property
    def age(self) -> timedelta:
        return max(datetime.now(UTC) - self.taken, timedelta())

    def to_json(self) -> dict[str, Any]:
        age = int(self.age.total_seconds())
        return {"name": self.name, "bytes": self.size, "taken": self.taken.isoformat(), "ageSeconds": age}


@dataclass(frozen=True, kw_only=True)
class ClusterBackups:
    cluster: str
    """A downstream cluster, `local`, or `local-rancher` for Rancher's own data."""
    location: str
    interval: timedelta
    snapshots: list[Snapshot] = field(default_factory=list)
    """Newest first."""
    deployed: bool = True
    running: bool = True
    born: datetime | None = None
    """Asked for only when no snapshot is fresh."""
    error: str | None = None

    @property
    def newest(self) -> Snapshot | None:
        return self.snapshots[0] if self.snapshots else None

    @property
    def allowed_age(self) -> timedelta:
        """The grace covers a slow upload, clocks that differ, and a daily schedule's hour of summer time."""
        return self.interval + max(self.interval / 4, _LEAST_GRACE)

    @property
    def freshness(self) -> Freshness:
        if self.error:
            return Freshness.UNKNOWN
        if not self.deployed:
            return Freshness.NOT_DEPLOYED if self.snapshots else Freshness.MISSING
        if self.newest and self.newest.age <= self.allowed_age:
            return Freshness.FRESH
        if not self.running or (self.born and datetime.now(UTC) - self.born <= self.allowed_age):
            return Freshness.NOT_DUE
        return Freshness.STALE if self.newest else Freshness.MISSING

    @property
    def trouble(self) -> str | None:
        """What needs attention, as a clause to follow the cluster's name."""
        if not self.deployed or self.freshness not in (Freshness.STALE, Freshness.MISSING):
            return self.error
        found = f"its newest snapshot is {in_words(self.newest.age)} old" if self.newest else "it has no snapshot"
        cure = "`ranchstack backup now` takes one, or says what stops it"
        return f"{found}, though one is due every {in_words(self.interval)}. {cure}"

    def to_json(self) -> dict[str, Any]:
        """Without the list of snapshots."""
        return {
            "cluster": self.cluster,
            "location": self.location,
            "freshness": self.freshness.value,
            "allowedAgeSeconds": int(self.allowed_age.total_seconds()),
            "newest": self.newest.to_json() if self.newest else None,
            "trouble": self.trouble,
        }


def inventory(
    engine: Engine, settings: EnvironmentSettings, outputs: Mapping[str, Any], only: Collection[str] = ()
) -> list[ClusterBackups]:
    """Of the writers that are in the settings and have their key. `outputs` are those of all stacks, with secrets."""
    chosen = [writer for writer in writers(settings, outputs) if not only or writer in only]
    listings = engine.probe("snapshots", "listings", outputs=outputs, writers=chosen) if chosen else {}
    found = [
        ClusterBackups(
            cluster=writer,
            location=location_of(outputs, writer),
            interval=_interval(settings, writer),
            snapshots=list(map(Snapshot.of, listing.get("snapshots", []))),
            running=is_running(outputs, writer),
            error=listing.get("error"),
        )
        for writer, listing in listings.items()
    ]
    # Youth is no excuse for Rancher's data, whose first backup is taken at once.
    late = [one.cluster for one in found if one.trouble and not one.error and one.cluster != RANCHER_DATA]
    births = engine.probe("snapshots", "births", outputs=outputs, clusters=late) if late else {}
    born = {cluster: datetime.fromisoformat(moment) for cluster, moment in births.items() if moment}
    return [replace(one, born=born.get(one.cluster)) for one in found]


def writers(settings: EnvironmentSettings, outputs: Mapping[str, Any]) -> list[str]:
    published = outputs.get(SNAPSHOTS.keys["folder"], {}) if settings.backups else {}
    return [writer for writer in settings.backup_folders if writer in published]


def is_running(outputs: Mapping[str, Any], writer: str) -> bool:
    if writer == RANCHER_DATA:
        return RANCHER_BACKUP_VERSION in outputs
    if writer == LOCAL:
        return MANAGEMENT.keys["kubeconfig"] in outputs
    return writer in outputs.get(DOWNSTREAM.keys["kubeconfig"], {})


def location_of(outputs: Mapping[str, Any], writer: str) -> str:
    return f"s3://{outputs[SNAPSHOTS.keys['bucket']][writer]}/{outputs[SNAPSHOTS.keys['folder']][writer]}/"


def in_words(span: timedelta) -> str:
    minutes = int(span.total_seconds()) // 60
    if minutes >= 48 * 60:
        return f"{minutes // (24 * 60)} days"
    hours, rest = divmod(minutes, 60)
    return " ".join([f"{hours} h"] * bool(hours) + [f"{rest} min"] * bool(rest or not hours))


def _interval(settings: EnvironmentSettings, writer: str) -> timedelta:
    rancher = settings.installed_rancher
    schedule = rancher.backup if rancher and writer == RANCHER_DATA else settings.backups
    assert schedule
    return timedelta(hours=schedule.interval_hours)
