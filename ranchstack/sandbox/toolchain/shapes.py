"""Matches Terraform's properties to those of an official Pulumi SDK."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Shape:
    """Says whether a property is a list, and gives the properties of it or of its elements."""

    is_list: bool = False
    properties: dict[str, "Shape"] = field(default_factory=dict)


def field_table(terraform: dict[str, Shape], sdk: dict[str, Shape]) -> dict[str, dict[str, Any]]:
    """Map each Terraform property that the SDK also has to its name there, and whether a list became one element."""
    sdk_names = {name.lower(): name for name in sdk}
    # Exact names are claimed first, so that a list `tag` cannot take the name of its neighbour `tags`.
    exact = {_bare(name) for name in terraform}
    table: dict[str, dict[str, Any]] = {}
    for name, shape in terraform.items():
        spellings = [_bare(name), *(other for other in _inflections(_bare(name)) if other not in exact)]
        sdk_name = next((sdk_names[spelling] for spelling in spellings if spelling in sdk_names), None)
        if sdk_name is None:
            continue
        table[name] = {"name": sdk_name}
        if shape.is_list:
            table[name]["single"] = not sdk[sdk_name].is_list
        if shape.properties:
            table[name]["fields"] = field_table(shape.properties, sdk[sdk_name].properties)
    return table


def _bare(name: str) -> str:
    return name.replace("_", "").lower()


def _inflections(name: str) -> Iterator[str]:
    yield f"{name}s"
    yield f"{name}es"
    if name.endswith("y"):
        yield f"{name[:-1]}ies"
    if name.endswith("s"):
        yield name[:-1]
