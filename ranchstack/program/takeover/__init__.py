"""A first deployment takes over nothing.

The Kubernetes provider overwrites an object of the same name, and Helm objects only after our Secrets are written. So
whatever the outputs do not record yet is first looked for in its cluster. What is found must be in the state, or in
`adopt`. Once the outputs record it, nothing is asked.

`problems` looks wherever it can before a stack's first resource. A cluster that is known only during the run, or that
did not answer then, is looked at by its builder.
"""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import pulumi
from pulumi import RunError

from ranchstack.components.access import ClusterAccess, RancherAccess
from ranchstack.components.errors import Problem, Refused
from ranchstack.components.outputs import resolved
from ranchstack.components.rancher.api import RancherApi
from ranchstack.components.rancher.existing import ExistingRancherSettings
from ranchstack.components.readiness import until

from .. import layers, references
from ..environment import Environment
from ..layers import Part
from ..published import DOWNSTREAM, MANAGEMENT, RANCHER
from ..references import StackOutputs
from ..settings import LOCAL
from ..wiring import Wiring
from . import state
from .footprints import Footprint, footprints
from .wording import how_to_adopt

_GUARD_SECONDS = 30
_BUILDER_SECONDS = 120

Question = Callable[[], Awaitable[list[Problem]]]


async def problems(environment: Environment, previous: StackOutputs, outputs: Mapping[str, Any]) -> list[Problem]:
    """`outputs` are those of this stack and its neighbours. A server that does not answer raises no objection."""
    settings, stack = environment.settings, previous.stack
    # A stack that needs no other would be deployed before the later ones could object, so it looks for them too.
    goes_first = not previous.values and not layers.upstream(stack, settings)
    parts = [part for part in layers.parts(settings) if goes_first or stack.holds(part)]
    questions: list[Question] = [
        partial(_in_cluster, environment, part, wanted, kubeconfig)
        for part in parts
        if (wanted := _unrecorded(environment, part, outputs))
        and (kubeconfig := _kubeconfig(environment, part, outputs))
    ]
    new = [part for part in parts if part.layer == DOWNSTREAM.layer and _is_new(environment, part, outputs)]
    if new and (api := _rancher(environment, outputs)):
        questions.append(partial(_in_rancher, environment, new, api))
    return [problem for found in await asyncio.gather(*map(_if_answered, questions)) for problem in found]


async def require_free_cluster(wiring: Wiring, part: Part, cluster: ClusterAccess) -> None:
    """Await it before the part's first resource."""
    environment = wiring.environment
    if not pulumi.runtime.is_dry_run() and (wanted := _unrecorded(environment, part, wiring.previous.values)):
        await _require(part, partial(_in_cluster, environment, part, wanted, await resolved(cluster.kubeconfig)))


async def require_free_name(wiring: Wiring, part: Part, rancher: RancherAccess) -> None:
    """Await it before a downstream cluster's first resource."""
    if not pulumi.runtime.is_dry_run() and _is_new(wiring.environment, part, wiring.previous.values):
        await _require(part, partial(_in_rancher, wiring.environment, [part], await RancherApi.of(rancher)))


async def _if_answered(question: Question) -> list[Problem]:
    with suppress(RunError, TimeoutError, ValueError, OSError):
        return await asyncio.wait_for(question(), _GUARD_SECONDS)
    return []


async def _require(part: Part, question: Question) -> None:
    stack = pulumi.runtime.get_root_resource()
    assert stack
    if found := await until(f"{part} takes over nothing", question, seconds=_BUILDER_SECONDS, resource=stack):
        raise Refused(found)


def _unrecorded(environment: Environment, part: Part, outputs: Mapping[str, Any]) -> list[Footprint]:
    return [footprint for footprint in footprints(environment, part, outputs) if not footprint.recorded]


def _is_new(environment: Environment, part: Part, outputs: Mapping[str, Any]) -> bool:
    recorded = outputs.get(DOWNSTREAM.keys["identifier"], {})
    return part.cluster not in recorded and f"{part}.cluster" not in environment.settings.adopt


def _kubeconfig(environment: Environment, part: Part, outputs: Mapping[str, Any]) -> str | None:
    cluster = environment.settings.cluster
    if part.cluster not in (None, LOCAL):
        kubeconfig: str | None = outputs.get(DOWNSTREAM.keys["kubeconfig"], {}).get(part.cluster)
        return kubeconfig
    is_existing = cluster and cluster.kind == "existing"
    return environment.secrets["kubeconfig"] if is_existing else outputs.get(MANAGEMENT.keys["kubeconfig"])


def _rancher(environment: Environment, outputs: Mapping[str, Any]) -> RancherApi | None:
    if isinstance(existing := environment.settings.rancher, ExistingRancherSettings):
        return RancherApi.at(existing.url, environment.secrets["rancherToken"].strip(), environment.rancher_ca)
    fields = [outputs.get(RANCHER.keys[field]) for field in ("url", "token", "ca_certificate")]
    return None if None in fields else RancherApi.at(*map(str, fields))


async def _in_cluster(environment: Environment, part: Part, wanted: list[Footprint], kubeconfig: str) -> list[Problem]:
    from ranchstack.components.kube import reader

    from . import occupants

    async with reader.connect(kubeconfig) as cluster:
        looked = {
            footprint.resource: (footprint, await occupants.occupants(cluster, footprint)) for footprint in wanted
        }
    strangers = await _not_in_state(environment, part, [name for name in looked if looked[name][1].descriptions])
    return [problem for name in strangers for problem in occupants.problems(environment, *looked[name])]


async def _in_rancher(environment: Environment, parts: list[Part], api: RancherApi) -> list[Problem]:
    named = {"name": str(parts[0].cluster)} if len(parts) == 1 else {}
    held = {one["name"]: one["id"] for one in await api.find("clusters", **named) if one.get("state") != "removing"}
    taken = {str(part): str(part.cluster) for part in parts if part.cluster in held}
    found = []
    for setting in await _not_in_state(environment, parts[0], list(taken)):
        name = taken[setting]
        identifier = f"fleet-default/{name}" if environment.settings.downstream[name].kind == "rke2" else held[name]
        message = (
            f"Rancher already has a cluster named {name}, and the state of {environment.project}/{environment.name} "
            "does not. Choose another name. Or, to take it over, read about `adopt` in docs/migrating.md, then "
            f"{how_to_adopt(f'{setting}.cluster', identifier)}."
        )
        found.append(Problem(setting, message))
    return found


async def _not_in_state(environment: Environment, part: Part, resources: Sequence[str]) -> list[str]:
    if not resources:
        return []
    stack = next(stack for stack in layers.stacks(environment.name, environment.settings) if stack.holds(part))
    held = await state.resource_names(stack)
    # A preview in a temporary backend cannot read the other stacks. Their own previews judge them.
    if held is None and str(stack) != pulumi.get_stack() and references.is_said_to_exist(stack):
        return []
    return [name for name in resources if name not in (held or ())]
