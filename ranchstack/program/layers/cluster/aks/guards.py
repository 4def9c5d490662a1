"""Address ranges that AKS rejects are refused, unless the cluster already runs with them and so cannot change."""

from ranchstack.components.cluster.aks.ranges import fixed_ranges, range_problems
from ranchstack.components.cluster.aks.settings import AksSettings
from ranchstack.components.errors import Problem
from ranchstack.program.config.settings import EnvironmentSettings
from ranchstack.program.outputs import Outputs

from ..outputs import CLUSTER_IDENTIFIER
from .outputs import ADDRESS_RANGES


def problems(settings: EnvironmentSettings, aks: AksSettings, deployed: Outputs) -> list[Problem]:
    """`deployed` are the outputs of the cluster's stack."""
    if not aks.network.check_ranges or "cluster.aks" in settings.adopt:
        return []
    wanted = fixed_ranges(aks.network)
    # A stack that 0.2.0 deployed has a cluster, and no record of its ranges.
    running = (ADDRESS_RANGES.get(deployed) or wanted) if CLUSTER_IDENTIFIER.get(deployed) else {}
    return [problem for name, problem in range_problems(aks) if running.get(name) != wanted[name]]


def offline_problems(settings: EnvironmentSettings, aks: AksSettings) -> list[Problem]:
    """`check` reads no state, so it checks the ranges as those of a new cluster."""
    way_out = "If the cluster already runs with this range, set cluster.network.checkRanges: false."
    return [Problem(problem.setting, f"{problem.message} {way_out}") for problem in problems(settings, aks, {})]
