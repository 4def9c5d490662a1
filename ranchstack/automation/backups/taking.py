"""Snapshots out of schedule."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ranchstack.program.config.settings import EnvironmentSettings

from ..pulumi_cli.engine import Engine
from .inventory import Snapshot

USUAL_SECONDS = 900


@dataclass(frozen=True)
class Servers:
    """Where the servers of an RKE2 management cluster run, and the role with which to reach them."""

    region: str
    role: str | None


def servers_of(settings: EnvironmentSettings) -> Servers | None:
    cluster = settings.cluster
    return Servers(cluster.region, settings.aws.assume_role_arn) if cluster and cluster.kind == "rke2" else None


def take(
    engine: Engine, servers: Servers | None, outputs: Mapping[str, Any], writers: list[str], seconds: float
) -> dict[str, Snapshot | str]:
    """For each writer, its new snapshot or why there is none. Each has `seconds` of its own."""
    region, role = (servers.region, servers.role) if servers else (None, None)
    asked = {"writers": writers, "seconds": seconds, "region": region, "role": role}
    outcomes = engine.probe("on_demand", "take", outputs=outputs, **asked)
    return {
        writer: Snapshot.of(outcome["snapshot"]) if "snapshot" in outcome else outcome["error"].rstrip(".")
        for writer, outcome in outcomes.items()
    }
