"""Which part a resource or a stack output belongs to, by its name."""

from collections.abc import Collection
from fnmatch import fnmatchcase
from typing import Any

from .layers import LAYERS
from .outputs import ADOPTED, KEY_GENERATIONS, KEYS_CREATED, RENEWALS, MapKey, Outputs
from .stacks import Part

# Their entries are named like resources.
_NAMED_ENTRIES = (ADOPTED, KEY_GENERATIONS, KEYS_CREATED, RENEWALS)


def part_named(name: str, type_: str = "") -> Part | None:
    """Return the part of one of our logical names, or None for what a layer's clusters share."""
    layer, cluster, *rest = *name.split("."), ""
    if layer not in LAYERS:
        return None
    if not LAYERS[layer].per_cluster:
        return Part(layer)
    # A shared component has a capital in its name, which no cluster has. A shared provider can have a cluster's name.
    is_shared = not cluster or cluster != cluster.lower() or (type_.startswith("pulumi:providers:") and len(rest) < 2)
    return None if is_shared else Part(layer, cluster)


def is_retained(name: str) -> bool:
    """Return whether it names one of a layer's `retained` resources."""
    layer = name.partition(".")[0]
    return layer in LAYERS and any(fnmatchcase(name, pattern) for pattern in LAYERS[layer].retained)


def divide(outputs: Outputs, parts: Collection[Part]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the outputs of `parts`, and those of the other parts. What belongs to no one part is in both."""
    if not parts:
        return {}, dict(outputs)
    theirs, others = dict(outputs), dict(outputs)

    def divide_entries(name: str, owned: set[str]) -> None:
        for side, wanted in ((theirs, True), (others, False)):
            side[name] = {entry: value for entry, value in outputs[name].items() if (entry in owned) == wanted}
            if not side[name]:
                del side[name]

    for layer in LAYERS.values():
        for key in (key for key in layer.outputs if key.is_in(outputs)):
            if not layer.per_cluster:
                del (others if Part(layer.name) in parts else theirs)[key.name]
            elif isinstance(key, MapKey) and not key.outlives_its_part:
                divide_entries(key.name, {entry for entry in key.entries(outputs) if Part(layer.name, entry) in parts})
    for named in (key for key in _NAMED_ENTRIES if key.is_in(outputs)):
        divide_entries(named.name, {entry for entry in named.entries(outputs) if part_named(entry) in parts})
    return theirs, others
