"""Looks for what a first deployment would overwrite."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Iterable, Sequence
from contextlib import suppress
from functools import partial

import pulumi
from pulumi import RunError

from ranchstack.components.access import ClusterAccess
from ranchstack.components.errors import Problem, Refused
from ranchstack.components.outputs import resolved
from ranchstack.components.readiness import until

from .. import request
from ..config.environment import Environment
from ..layers import LAYERS
from ..outputs import Outputs
from ..references import StackOutputs
from ..stacks import Part, parts_of, stacks_of, upstream_of
from . import state
from .footprints import Footprint

_GUARD_SECONDS = 30
_BUILD_SECONDS = 120

Search = Callable[[], Awaitable[list[Problem]]]


async def problems(
    environment: Environment, previous: StackOutputs, outputs: Outputs, left_out: Collection[Part] = ()
) -> list[Problem]:
    """Ask each layer what it would overwrite. `outputs` are those of this stack and its neighbours."""
    settings, stack = environment.settings, previous.stack
    # A stack that needs no other would be deployed before the later ones could object, so it looks for them too.
    goes_first = not previous.values and not upstream_of(stack, settings)
    by_layer: dict[str, list[Part]] = {}
    for part in parts_of(settings):
        if (goes_first or stack.holds(part)) and part not in left_out:
            by_layer.setdefault(part.layer, []).append(part)
    searches = (LAYERS[name].takeover_problems(environment, parts, outputs) for name, parts in by_layer.items())
    return [problem for found in await asyncio.gather(*searches) for problem in found]


async def cluster_problems(
    environment: Environment, part: Part, footprints: Iterable[Footprint], kubeconfig: str | None
) -> list[Problem]:
    """Return what `footprints` would overwrite in a cluster that is known before the run."""
    if kubeconfig and (unrecorded := [footprint for footprint in footprints if not footprint.recorded]):
        return await if_answered(partial(_in_cluster, environment, part, unrecorded, kubeconfig))
    return []


async def require_free_cluster(
    environment: Environment, part: Part, footprints: Iterable[Footprint], cluster: ClusterAccess
) -> None:
    """Refuse to overwrite anything in `cluster`. Await it before the part's first resource."""
    if not pulumi.runtime.is_dry_run() and (unrecorded := [one for one in footprints if not one.recorded]):
        await require_nothing(
            part, partial(_in_cluster, environment, part, unrecorded, await resolved(cluster.kubeconfig))
        )


async def if_answered(search: Search) -> list[Problem]:
    """Return what `search` finds. A server that does not answer raises no objection."""
    with suppress(RunError, TimeoutError, ValueError, OSError):
        return await asyncio.wait_for(search(), _GUARD_SECONDS)
    return []


async def require_nothing(part: Part, search: Search) -> None:
    """Wait for the server to answer `search`, and refuse whatever it finds."""
    stack = pulumi.runtime.get_root_resource()
    assert stack
    if found := await until(f"{part} takes over nothing", search, seconds=_BUILD_SECONDS, resource=stack):
        raise Refused(found)


async def not_in_state(environment: Environment, part: Part, resources: Sequence[str]) -> list[str]:
    """Return those of `resources` that the stack of `part` does not have."""
    if not resources:
        return []
    stack = next(stack for stack in stacks_of(environment.name, environment.settings) if stack.holds(part))
    held = await state.resource_names(stack)
    # A preview in a temporary backend cannot read the other stacks. Their own previews check them.
    if held is None and str(stack) != pulumi.get_stack() and request.is_known_to_exist(stack):
        return []
    return [name for name in resources if name not in (held or ())]


async def _in_cluster(environment: Environment, part: Part, wanted: list[Footprint], kubeconfig: str) -> list[Problem]:
    from ranchstack.components.kube import reader

    from . import occupants

    async with reader.connect(kubeconfig) as cluster:
        found = {footprint.resource: (footprint, await occupants.occupants(cluster, footprint)) for footprint in wanted}
    foreign = await not_in_state(environment, part, [name for name in found if found[name][1].descriptions])
    return [problem for name in foreign for problem in occupants.problems(environment, *found[name])]
