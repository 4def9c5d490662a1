"""A JSON Schema of `Pulumi.<environment>.yaml`, for editors. It knows names and types; only `check` knows the rules."""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from .settings import NAMESPACE, SECRETS, EnvironmentSettings

FILE = "ranchstack.schema.json"

_SECRET = {"type": "object", "properties": {"secure": {"type": "string"}}, "required": ["secure"]}


class _ForEditors(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def tagged_union_schema(self, schema: core_schema.TaggedUnionSchema) -> JsonSchemaValue:
        """Not `oneOf`: a section that leaves out its tag can fit several of the choices."""
        return {"anyOf": super().tagged_union_schema(schema)["oneOf"]}


def settings_schema() -> JsonSchemaValue:
    """Return the schema of the settings alone, with no prefix."""
    return EnvironmentSettings.model_json_schema(schema_generator=_ForEditors)


def file_schema() -> JsonSchemaValue:
    settings = settings_schema()
    secrets = {name: {**_SECRET, "description": meaning} for name, meaning in SECRETS.items()}
    config = {
        "type": "object",
        "properties": {f"{NAMESPACE}:{name}": schema for name, schema in (settings["properties"] | secrets).items()},
        "required": [f"{NAMESPACE}:{name}" for name in settings["required"]],
        # Other namespaces are Pulumi's and the providers'.
        "patternProperties": {f"^(?!{NAMESPACE}:)": {}},
        "additionalProperties": False,
    }
    return {
        "$schema": GenerateJsonSchema.schema_dialect,
        "title": "A ranchstack environment",
        "type": "object",
        "properties": {"config": config},
        "$defs": settings["$defs"],
    }
