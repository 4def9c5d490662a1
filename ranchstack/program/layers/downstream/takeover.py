"""A new or renamed cluster must not take the name of one that Rancher already has."""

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

from .outputs import CLUSTER_IDS, DISPLAY_NAMES


async def name_problems(environment: Environment, parts: list[Part], outputs: Outputs) -> list[Problem]:
    """Return the names that are taken, if Rancher is known before the run."""
    claiming = [part for part in parts if _claims_a_name(environment, part, outputs)]
    if claiming and (api := known_api(environment, outputs)):
        return await if_answered(partial(_in_rancher, environment, claiming, outputs, api))
    return []


async def require_free_name(wiring: Wiring, part: Part, rancher: RancherAccess) -> None:
    """Refuse a name that is taken. Await it before the cluster's first resource."""
    environment, outputs = wiring.environment, wiring.previous.values
    if not pulumi.runtime.is_dry_run() and _claims_a_name(environment, part, outputs):
        await require_nothing(part, partial(_in_rancher, environment, [part], outputs, await RancherApi.of(rancher)))


def _name_in_rancher(environment: Environment, part: Part, display_name: str | None) -> str:
    is_rke2 = isinstance(environment.settings.downstream[str(part.cluster)], Rke2Settings)
    return display_name if display_name and not is_rke2 else str(part.cluster)


def _wanted_name(environment: Environment, part: Part) -> str:
    return _name_in_rancher(environment, part, environment.settings.downstream[str(part.cluster)].display_name)


def _claims_a_name(environment: Environment, part: Part, outputs: Outputs) -> bool:
    if part.cluster not in CLUSTER_IDS.entries(outputs):
        return f"{part}.cluster" not in environment.settings.adopt
    last = _name_in_rancher(environment, part, DISPLAY_NAMES.entry(outputs, str(part.cluster)))
    return last != _wanted_name(environment, part)


async def _in_rancher(environment: Environment, parts: list[Part], outputs: Outputs, api: RancherApi) -> list[Problem]:
    wanted, ids = {part: _wanted_name(environment, part) for part in parts}, CLUSTER_IDS.entries(outputs)
    named = {"name": wanted[parts[0]]} if len(parts) == 1 else {}
    held = {one["name"]: one["id"] for one in await api.find("clusters", **named) if one.get("state") != "removing"}
    ours = {cluster_id: name for name, cluster_id in ids.items()}
    found, new = [], {}
    for part, name in wanted.items():
        if name not in held or (holder := ours.get(held[name])) == part.cluster:
            continue
        if holder:
            message = f"Rancher still shows the cluster {holder} as {name}. Free the name in an earlier run"
            found.append(Problem(str(part), f"{message}, or choose another."))
        elif part.cluster in ids:
            found.append(Problem(f"{part}.displayName", f"Rancher already has a cluster named {name}. Choose another."))
        else:
            new[str(part)] = part
    for setting in await not_in_state(environment, parts[0], list(new)):
        name = wanted[new[setting]]
        is_rke2 = isinstance(environment.settings.downstream[str(new[setting].cluster)], Rke2Settings)
        message = (
            f"Rancher already has a cluster named {name}, and the state of {environment.project}/{environment.name} "
            "does not. Choose another name. Or, to take it over, read about `adopt` in docs/migrating.md, then "
            f"{how_to_adopt(f'{setting}.cluster', f'fleet-default/{name}' if is_rke2 else held[name])}."
        )
        found.append(Problem(setting, message))
    return found
