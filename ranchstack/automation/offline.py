"""Creations and deletions that the engine cannot preview yet, from the offline graph against the state.

The graph is built without the last run's outputs and without Rancher, so it does not know every resource's name.
Where it cannot tell, no step is shown: a plan must not invent a deletion.
"""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ranchstack.policies.record import UNKNOWN
from ranchstack.program.extensions.ownership import is_extension
from ranchstack.program.layers import LAYERS
from ranchstack.program.layers.backups.outputs import SNAPSHOTS
from ranchstack.program.layers.downstream.outputs import DOWNSTREAM
from ranchstack.program.stacks import Part, StackId

from .graph import PlannedResource
from .ownership import parts_by_urn
from .pulumi_cli.state import State, name_of
from .removals import is_bookkeeping, removal
from .report import LayerReport, Step
from .resource_types import CLUSTER_BINDING, COMPONENT_PREFIX, PROJECT_BINDING, PROVIDER_PREFIX

# Rotations number these, and only the outputs say how far they have come.
_NUMBERED = re.compile(r"(\.(?:key|deploy-key|server-token|agent-token))\.\d+$")
_BINDINGS = (CLUSTER_BINDING, PROJECT_BINDING)
# A token store keeps a key that it once had, whatever the settings say now.
_TOKEN_STORE, _KMS_KEY = "downstream.serverTokens", "aws:kms/key:Key"


def needs_offline_steps(layers: Sequence[LayerReport]) -> bool:
    """Return whether the engine's preview may lack steps, so that the graph is worth building."""
    return any(_is_partial(layer, layers) for layer in layers)


def with_offline_steps(
    layers: Sequence[LayerReport],
    planned: Sequence[PlannedResource],
    states: Mapping[StackId, State],
    adopted: Collection[str] = (),
    *,
    has_all_extensions: bool = False,
    covers: Callable[[Part], bool] = lambda _: True,
) -> list[LayerReport]:
    """Return the layers of a preview, each with the steps that the engine did not reach.

    Without `has_all_extensions`, `planned` may lack some of a project's own resources, so none shows as deleted.
    `covers` says which parts are in the run.
    """

    def completed(layer: LayerReport) -> LayerReport:
        stack, state = layer.stack, states.get(layer.stack, [])
        wanted = [one for one in planned if (stack.holds(one.extends) if one.extends else _is_ours(one.urn, stack))]
        added = {one["urn"] for one in state if has_all_extensions and is_extension(one["urn"])}
        steps = _deletions([one for one in state if _is_ours(one["urn"], stack) or one["urn"] in added], state, wanted)
        if layer.done:  # the program still declares a removed cluster's user and key
            steps = [step for step in steps if step.type.startswith("aws:iam/") and step.urn not in added]
        else:  # what the engine has reached stays, and it has said what happens to it
            steps = [*_creations(state, wanted, stack, adopted), *steps]
            steps = [step for step in steps if step.urn not in layer.registered]
        owners = parts_by_urn([*state, *({"urn": step.urn} for step in steps if step.operation == "create")])
        steps = [step for step in steps if step.urn not in owners or covers(owners[step.urn])]
        seen = {(step.type, step.name) for step in layer.steps}
        return layer.with_steps([*layer.steps, *(step for step in steps if (step.type, step.name) not in seen)])

    return [completed(layer) if _is_partial(layer, layers) else layer for layer in layers]


def removal_steps(resources: State) -> list[Step]:
    """Return the steps that the engine would report for destroying these resources of a state, last first."""
    return [
        Step(removal(one["type"], retained=bool(one.get("retainOnDelete"))), one["type"], name_of(one), urn)
        for urn, one in {one["urn"]: one for one in reversed(resources)}.items()
        if not is_bookkeeping(one["type"], name_of(one)) and not one.get("external")
    ]


def _is_partial(layer: LayerReport, layers: Sequence[LayerReport]) -> bool:
    if layer.done and layer.layer == SNAPSHOTS.layer:
        # It keeps a removed cluster's keys until that cluster has gone, and then runs again.
        return any(one.layer == DOWNSTREAM.layer and (not one.done or "delete" in one.changes) for one in layers)
    return not layer.done


def _is_ours(urn: str, stack: StackId) -> bool:
    """Return whether a layer of `stack` creates it, and not the project's own code."""
    _, _, types, name = urn.split("::", 3)
    layer, _, rest = name.partition(".")
    in_stack = layer in LAYERS and stack.holds(Part(layer, rest.partition(".")[0]))
    return in_stack and types.startswith((COMPONENT_PREFIX, PROVIDER_PREFIX))


def _deletions(stored: State, state: State, wanted: list[PlannedResource]) -> list[Step]:
    """Return the steps for those of `stored`, a subset of `state`, that are no longer wanted."""
    known = {_identity(resource.type, name) for resource in wanted for name in (resource.name, *resource.aliases)}
    renamed = _renamed_bindings(stored, wanted).values()
    if any(resource.name == f"{_TOKEN_STORE}.aws" for resource in wanted):
        known.add((_KMS_KEY, f"{_TOKEN_STORE}.key"))

    gone = [one for one in stored if _identity(one["type"], name_of(one)) not in known and name_of(one) not in renamed]
    # A provider that only a project's own resources use stays as long as they do.
    urns = {one["urn"] for one in gone}
    in_use = {one.get("provider", "").rpartition("::")[0] for one in state if one["urn"] not in urns}
    gone = [one for one in gone if one["urn"] not in in_use]
    return [replace(step, offline=True) for step in removal_steps(gone)]


def _creations(stored: State, wanted: list[PlannedResource], stack: StackId, adopted: Collection[str]) -> list[Step]:
    known = {_identity(resource["type"], name_of(resource)) for resource in stored}
    renamed = _renamed_bindings(stored, wanted)
    new = [
        resource
        for resource in wanted
        if resource.name not in renamed
        and known.isdisjoint(_identity(resource.type, name) for name in (resource.name, *resource.aliases))
    ]
    # A provider is created only for a resource that needs it.
    users = {resource.layer for resource in new if not resource.type.startswith(PROVIDER_PREFIX)}
    return [
        Step(
            "import" if resource.name in adopted else "create",
            resource.type,
            resource.name,
            f"urn:pulumi:{stack}::{resource.urn.partition('::')[2]}",
            offline=True,
        )
        for resource in new
        if resource.layer in users
    ]


def _identity(type_: str, name: str) -> tuple[str, str]:
    return type_, _NUMBERED.sub(r"\1", name).replace(".agent-token", ".server-token")


def _renamed_bindings(stored: State, wanted: list[PlannedResource]) -> dict[str, str]:
    """Return stored names by planned name. A binding keeps the name that it was created with when its key changes."""
    old = {name_of(one): one.get("inputs", {}) for one in stored if one["type"] in _BINDINGS}
    new = {one.name: one.record().inputs for one in wanted if one.type in _BINDINGS}
    renamed: dict[str, str] = {}
    for name in sorted(new.keys() - old.keys(), key=lambda name: (_is_unknown(new[name].get("userId")), name)):
        candidates = sorted(old.keys() - new.keys() - set(renamed.values()))
        for former in (one for one in candidates if one.rpartition(".")[0] == name.rpartition(".")[0]):
            if _may_grant_the_same(old[former], new[name]):
                renamed[name] = former
                break
    return renamed


def _may_grant_the_same(old: Mapping[str, Any], new: Mapping[str, Any]) -> bool:
    if old.get("roleTemplateId") != new.get("roleTemplateId") and not _is_unknown(new.get("roleTemplateId")):
        return False
    if new.get("groupPrincipalId"):
        return bool(old.get("groupPrincipalId") == new["groupPrincipalId"])
    return bool(old.get("userId")) and (_is_unknown(new.get("userId")) or old["userId"] == new["userId"])


def _is_unknown(id_: Any) -> bool:
    """Only Rancher knows the id of a named user or a custom role. The mocks write one that they create in brackets."""
    return not id_ or id_ == UNKNOWN or str(id_).startswith("[")
