"""Holds plain `pulumi up` to the backup before an upgrade. `ranchstack up` takes it, and tells the program so."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from ranchstack.components.errors import Problem

from ..consent import VARIABLE
from ..settings import EnvironmentSettings
from ..versions.upgrades import upgrades


def problems(settings: EnvironmentSettings, previous: Mapping[str, Any], consent: Collection[str]) -> Iterator[Problem]:
    """`previous` are this stack's own outputs."""
    for upgrade in [] if settings.disposable else upgrades(settings, previous):
        if upgrade.puts_data_at_risk(previous) and upgrade.backed_up not in consent and upgrade.waived not in consent:
            yield Problem(
                upgrade.setting(settings),
                f"{upgrade}, which needs a fresh backup. Use `ranchstack up`, which takes one. Or run "
                f"`ranchstack backup now`, then set {VARIABLE}={upgrade.backed_up}.",
            )
