"""Reads a Terraform provider's schema."""

import base64
import json
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .errors import ToolchainError
from .shapes import Shape

_LIST_AND_SET_NESTING = (2, 3)


@dataclass(frozen=True, kw_only=True)
class TerraformSchema:
    config: dict[str, Shape]
    resources: dict[str, dict[str, Shape]]
    data_sources: dict[str, dict[str, Shape]]
    encoded: str
    """This is the schema in the protocol's own encoding, so that the plugin need not request it at every start."""


def read_schema(plugin: Path, provider: Path, types: Iterable[str]) -> TerraformSchema:
    """Ask the binary `provider`, through our plugin, for its settings and the given types, or all if none."""
    answer = subprocess.run(
        [plugin, "describe", provider, *types], env={}, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    if answer.returncode:
        raise ToolchainError(f"Could not read the schema of {provider.name}: {answer.stderr.strip()}")
    described = json.loads(answer.stdout)
    schema = described["readable"]
    return TerraformSchema(
        config=_block(schema["provider"]["block"]),
        resources={name: _block(entry["block"]) for name, entry in schema.get("resource_schemas", {}).items()},
        data_sources={name: _block(entry["block"]) for name, entry in schema.get("data_source_schemas", {}).items()},
        encoded=described["encoded"],
    )


def _block(block: dict[str, Any]) -> dict[str, Shape]:
    shapes = {
        entry["name"]: _type(json.loads(base64.b64decode(entry["type"]))) for entry in block.get("attributes", ())
    }
    for entry in block.get("block_types", ()):
        shapes[entry["type_name"]] = Shape(entry["nesting"] in _LIST_AND_SET_NESTING, _block(entry["block"]))
    return shapes


def _type(expression: Any) -> Shape:
    match expression:
        case ["list" | "set", element]:
            return Shape(is_list=True, properties=_type(element).properties)
        case ["object", attributes, *_]:
            return Shape(properties={name: _type(attribute) for name, attribute in attributes.items()})
        case _:
            return Shape()
