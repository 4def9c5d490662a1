"""Which part of an environment a resource belongs to, and which other resources take it along when they are deleted."""

from collections.abc import Iterable, Mapping
from typing import Any

from ranchstack.program.extensions.ownership import COMPONENT as EXTENSION
from ranchstack.program.layers import LAYERS
from ranchstack.program.ownership import part_named
from ranchstack.program.stacks import Part

from .resource_types import COMPONENT_PREFIX, PROVIDER_PREFIX


def is_ours(urn: str) -> bool:
    """Return whether it is one of ranchstack's components, or inside one. A user's resource may have any name."""
    return urn.split("::", 3)[2].startswith(COMPONENT_PREFIX)


def part_of(urn: str) -> Part | None:
    """Return the part that created it, or None for a user's own resource."""
    layer, cluster, *_ = *urn.split("::", 3)[3].split("."), ""
    if layer not in LAYERS or not is_ours(urn):
        return None
    return Part(layer, cluster if LAYERS[layer].per_cluster else None)


def parts_by_urn(resources: Iterable[Mapping[str, Any]]) -> dict[str, Part]:
    """Return the part whose run registers each resource, a project's own included. A parent comes before its child."""
    found: dict[str, Part] = {}
    for resource in resources:
        _, _, types, name = resource["urn"].split("::", 3)
        is_named_by_us = types == EXTENSION or types.startswith((COMPONENT_PREFIX, PROVIDER_PREFIX))
        if part := part_named(name, types) if is_named_by_us else found.get(resource.get("parent") or ""):
            found[resource["urn"]] = part
    return found


def host_of(part: Part) -> Part | None:
    """Return the part whose cluster has the Kubernetes objects of `part`."""
    return LAYERS[part.layer].host(part.cluster)


def main_resources(part: Part) -> list[str]:
    return LAYERS[part.layer].main_resources(part.cluster)


def owners(urn: str) -> list[str]:
    """Return the names of the resources that take this one along, outermost first. One consent covers both."""
    part = part_of(urn)
    if part is None:
        return []
    parts = dict.fromkeys(filter(None, [host_of(part), part]))
    return [name for one in parts for name in main_resources(one)]
