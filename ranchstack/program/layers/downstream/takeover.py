"""A new cluster must not take the name of one that Rancher already has."""

from functools import partial

import pulumi

from ranchstack.components.access import RancherAccess
from ranchstack.components.downstream.settings import Rke2Settings
from ranchstack.components.errors import Problem
from ranchstack.components.rancher.api import RancherApi
from ranchstack.program.config.environment import Environment
from ranchstack.program.layers.rancher.access import known_api
from ranchstack.program.outputs import Outputs
from ranchstack.program.stacks import Part
from ranchstack.program.takeover.search import if_answered, not_in_state, require_nothing
from ranchstack.program.takeover.wording import how_to_adopt
from ranchstack.program.wiring import Wiring

from .outputs import CLUSTER_IDS


async def name_problems(environment: Environment, parts: list[Part], outputs: Outputs) -> list[Problem]:
    """Return the names that are taken, if Rancher is known before the run."""
    new = [part for part in parts if _is_new(environment, part, outputs)]
    if new and (api := known_api(environment, outputs)):
        return await if_answered(partial(_in_rancher, environment, new, api))
    return []


async def require_free_name(wiring: Wiring, part: Part, rancher: RancherAccess) -> None:
    """Refuse a name that is taken. Await it before the cluster's first resource."""
    if not pulumi.runtime.is_dry_run() and _is_new(wiring.environment, part, wiring.previous.values):
        await require_nothing(part, partial(_in_rancher, wiring.environment, [part], await RancherApi.of(rancher)))


def _is_new(environment: Environment, part: Part, outputs: Outputs) -> bool:
    return part.cluster not in CLUSTER_IDS.entries(outputs) and f"{part}.cluster" not in environment.settings.adopt


async def _in_rancher(environment: Environment, parts: list[Part], api: RancherApi) -> list[Problem]:
    named = {"name": str(parts[0].cluster)} if len(parts) == 1 else {}
    held = {one["name"]: one["id"] for one in await api.find("clusters", **named) if one.get("state") != "removing"}
    taken = {str(part): str(part.cluster) for part in parts if part.cluster in held}
    found = []
    for setting in await not_in_state(environment, parts[0], list(taken)):
        name = taken[setting]
        is_rke2 = isinstance(environment.settings.downstream[name], Rke2Settings)
        message = (
            f"Rancher already has a cluster named {name}, and the state of {environment.project}/{environment.name} "
            "does not. Choose another name. Or, to take it over, read about `adopt` in docs/migrating.md, then "
            f"{how_to_adopt(f'{setting}.cluster', f'fleet-default/{name}' if is_rke2 else held[name])}."
        )
        found.append(Problem(setting, message))
    return found
