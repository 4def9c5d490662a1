"""Snapshots out of schedule."""

from collections.abc import Mapping
from typing import Any

from ranchstack.program.settings import EnvironmentSettings

from ..engine import Engine
from .inventory import Snapshot

USUAL_SECONDS = 900


def take(
    engine: Engine, settings: EnvironmentSettings, outputs: Mapping[str, Any], writers: list[str], seconds: float
) -> dict[str, Snapshot | str]:
    """For each writer, its new snapshot or why there is none. Each has `seconds` of its own."""
    region = settings.cluster.region if settings.cluster and settings.cluster.kind == "rke2" else None
    asked = {"writers": writers, "seconds": seconds, "region": region, "role": settings.aws.assume_role_arn}
    outcomes = engine.probe("on_demand", "take", outputs=outputs, **asked)
    return {
        writer: Snapshot.of(outcome["snapshot"]) if "snapshot" in outcome else outcome["error"].rstrip(".")
        for writer, outcome in outcomes.items()
    }
