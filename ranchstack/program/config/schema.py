"""A JSON Schema of `Pulumi.<environment>.yaml`, for editors. It knows names and types; only `check` knows the rules."""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from .keys import INCLUDE, TEMPLATE, TEMPLATED, TEMPLATES, UNSET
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
    """Return the schema of an environment's file and of an included one. Nothing is required: it may be inherited."""
    settings = settings_schema()
    models = {name: _partial(model) for name, model in settings["$defs"].items()}
    for model in (one for section in TEMPLATED for one in _models_of(settings["properties"][section])):
        models[model]["properties"][TEMPLATE] = _names("The templates that it inherits from, lowest first.")
    ours = _partial(settings)["properties"]
    ours[INCLUDE] = _names("Files to merge beneath this one, lowest first. A path starts at this file's folder.")
    ours[TEMPLATES] = {
        "description": f"Settings that a cluster takes with `{TEMPLATE}: NAME`.",
        "type": "object",
        "properties": {section: ours[section] | {"description": "Templates, by name."} for section in TEMPLATED},
        "additionalProperties": False,
    }
    ours |= {name: {**_SECRET, "description": meaning} for name, meaning in SECRETS.items()}
    config = {
        "type": "object",
        "properties": {f"{NAMESPACE}:{name}": schema for name, schema in ours.items()},
        # Other namespaces are Pulumi's and the providers'.
        "patternProperties": {f"^(?!{NAMESPACE}:)": {}},
        "additionalProperties": False,
    }
    return {
        "$schema": GenerateJsonSchema.schema_dialect,
        "title": "A ranchstack environment",
        "type": "object",
        "properties": {"config": config},
        "$defs": models,
    }


def _partial(model: JsonSchemaValue) -> JsonSchemaValue:
    """Return a section's schema in which every key may be missing or `$unset`."""
    properties = {name: _or_unset(schema) for name, schema in model["properties"].items()}
    return {key: value for key, value in model.items() if key != "required"} | {"properties": properties}


def _or_unset(schema: JsonSchemaValue) -> JsonSchemaValue:
    notes = {key: value for key, value in schema.items() if key in ("description", "default")}
    rules = {key: value for key, value in schema.items() if key not in notes}
    if rules == {"type": "string"}:
        return schema
    choices = [
        one | {"additionalProperties": _or_unset(inner)}
        if isinstance(inner := one.get("additionalProperties"), dict)
        else one
        for one in (rules["anyOf"] if rules.keys() == {"anyOf"} else [rules])
    ]
    return {"anyOf": [*choices, {"const": UNSET}], **notes}


def _models_of(section: JsonSchemaValue) -> list[str]:
    """Return the names of the models that an entry of `section` can have."""
    entry = section["additionalProperties"]
    return [choice["$ref"].rpartition("/")[2] for choice in entry.get("anyOf", [entry])]


def _names(description: str) -> JsonSchemaValue:
    return {"type": ["string", "array"], "items": {"type": "string"}, "description": description}
