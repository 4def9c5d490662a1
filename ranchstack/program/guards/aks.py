"""Address ranges that AKS rejects are refused, unless the cluster already runs with them and so cannot change."""

from collections.abc import Mapping
from typing import Any

from ranchstack.components.cluster.aks.ranges import fixed_ranges, range_problems
from ranchstack.components.cluster.aks.settings import AksSettings
from ranchstack.components.errors import Problem

from ..published import MANAGEMENT
from ..settings import EnvironmentSettings

ADDRESS_RANGES = "addressRanges"


def problems(settings: EnvironmentSettings, deployed: Mapping[str, Any]) -> list[Problem]:
    """`deployed` are the outputs of the cluster's stack."""
    cluster = settings.cluster
    if not isinstance(cluster, AksSettings) or not cluster.network.check_ranges or "cluster.aks" in settings.adopt:
        return []
    wanted = fixed_ranges(cluster.network)
    # A stack from before this output has a cluster, and no record of its ranges.
    running = deployed.get(ADDRESS_RANGES, wanted) if deployed.get(MANAGEMENT.keys["identifier"]) else {}
    return [problem for name, problem in range_problems(cluster) if running.get(name) != wanted[name]]


def offline_problems(settings: EnvironmentSettings) -> list[Problem]:
    """`check` reads no state, so it judges the ranges as those of a new cluster."""
    way_out = "If the cluster already runs with this range, set cluster.network.checkRanges: false."
    return [Problem(problem.setting, f"{problem.message} {way_out}") for problem in problems(settings, {})]
