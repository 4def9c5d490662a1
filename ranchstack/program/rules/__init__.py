"""Rules that span several settings or secrets, a module for each layer."""

from ranchstack.components.errors import Problem

from ..parsing import Parsed
from . import audit, backups, chart_values, cluster, downstream, gitops, rancher, secrets, shared, versions

_MODULES = (shared, backups, cluster, rancher, downstream, audit, gitops, versions, chart_values, secrets)


def problems(parsed: Parsed) -> list[Problem]:
    found = (problem for module in _MODULES for problem in module.problems(parsed))
    return list(dict.fromkeys(problem for problem in found if parsed.is_sound(problem.setting)))
