"""Prints docs/settings.md from the settings models. `make docs` runs it."""

import json
from collections.abc import Iterator
from typing import Any

from ranchstack.components.effects import KIND, SECTION, Effect, Rule, rules_of
from ranchstack.components.settings import models_in
from ranchstack.program.config.schema import FILE, settings_schema
from ranchstack.program.config.settings import NAMESPACE, SECRET_EFFECTS, SECRETS, EnvironmentSettings

Schema = dict[str, Any]

_INTRODUCTION = f"""\
# Settings

Every key of `Pulumi.ENV.yaml`. `make docs` writes this page from the settings models, so edit those.

Top-level keys go under `config:` with the prefix `{NAMESPACE}:`. `NAME` is a name that you choose.
`include`, `templates` and `template` are under [shared settings](shared-settings.md).
A section that has kinds shows each under a heading. The first is the default, except that Flux's is generation 2,
and `cluster` and `backups.tokenStore` must name theirs. A subsection that several kinds share is shown once.

The last column says what a change does once the setting is deployed. The first case that matches applies, and any other
change is routine. A **consent** is [`--allow`](guards.md#changed-settings) with the setting's path or the name shown,
and only a protected environment needs it, except to delete a namespace or the identity provider.
What is **fixed** cannot change in any environment.

For completion in an editor, `init` writes `{FILE}` and names it in each file's first line.
After upgrading ranchstack, run `ranchstack schema > {FILE}`.
"""
_TYPES = {"string": "text", "integer": "number", "number": "number", "boolean": "true or false", "object": "map"}
_LONGEST_DEFAULT = 60
_PLACEHOLDERS = {"cluster": "NAME", "name": "NAME", "distribution": "Kubernetes", "workers": "`maxUnavailableWorkers`"}


class Page:
    def __init__(self) -> None:
        self._schema = settings_schema()
        self._classes = {model.__name__: model for model in models_in(EnvironmentSettings)}
        self._shown: set[tuple[str, str]] = set()
        self._first_paths: dict[str, str] = {}

    def lines(self) -> Iterator[str]:
        yield _INTRODUCTION
        yield from self._section("Top level", "", self._schema)
        yield "## Secrets\n"
        yield f"Top-level keys too. Set one with `pulumi config set --secret {NAMESPACE}:NAME -s STACK < FILE`.\n"
        yield "| Secret | Meaning | A change |\n|---|---|---|"
        yield from (f"| `{name}` | {meaning} | {_effect(SECRET_EFFECTS[name])} |" for name, meaning in SECRETS.items())

    def _section(self, heading: str, path: str, model: Schema) -> Iterator[str]:
        if (path, model["title"]) in self._shown:
            return
        self._shown.add((path, model["title"]))
        yield f"{'###' if '.' in path.removesuffix('.NAME') else '##'} {heading}\n"
        if (first := self._first_paths.setdefault(model["title"], path)) != path:
            yield f"The same settings as `{first}`.\n"
            return
        if "description" in model:
            yield f"{_one_line(model['description'])}\n"
        yield "| Setting | Type | Default | Meaning | A change |\n|---|---|---|---|---|"
        declared = {field.alias: rules_of(field) for field in self._classes[model["title"]].model_fields.values()}
        for name, field in model["properties"].items():
            default = "required" if name in model.get("required", ()) else "" if "const" in field else _default(field)
            # Pydantic leaves out a description that repeats the section's own.
            meaning = field.get("description") or next((one["description"] for _, one in self._models("", field)), "")
            effects = "<br>".join(map(_effect, declared[name]))
            yield f"| `{name}` | {_type(field)} | {default} | {_one_line(meaning)} | {effects} |"
        yield ""
        for name, field in model["properties"].items():
            inner = list(self._models(f"{path}.{name}".lstrip("."), field))
            for inner_path, inner_model in inner:
                title = f"`{inner_path}`{_kind(inner_model) if len(inner) > 1 else ''}"
                yield from self._section(title, inner_path, inner_model)

    def _models(self, path: str, field: Schema) -> Iterator[tuple[str, Schema]]:
        if "$ref" in field:
            yield path, self._schema["$defs"][field["$ref"].rpartition("/")[2]]
        for choice in field.get("anyOf", ()):
            yield from self._models(path, choice)
        for key, suffix in (("additionalProperties", ".NAME"), ("items", "[]")):
            if isinstance(field.get(key), dict):
                yield from self._models(path + suffix, field[key])


def _effect(rule: Rule) -> str:
    words = rule.words.format_map(_PLACEHOLDERS)
    if rule.effect is Effect.CONSENT:
        name = f" `{rule.consent.format_map(_PLACEHOLDERS)}`" if rule.consent else ""
        words = f"**consent**{name}: {words}"
    elif rule.effect is Effect.FIXED:
        words = f"**fixed**: {words}. Instead, {rule.way_out}"
    elif rule.own_guard:
        words += " ([guarded](guards.md))"
    if rule in (KIND, SECTION):
        return rule.when.label
    return f"{rule.when.label}: {words or 'routine'}".removeprefix(": ")


def _kind(model: Schema) -> str:
    """Name a kind by its tag or, if the kinds have none, by its first required setting."""
    tags = [f"{name}: {field['const']}" for name, field in model["properties"].items() if "const" in field]
    return f" with `{(tags or model['required'])[0]}`"


def _type(field: Schema) -> str:
    if "anyOf" in field:
        return " or ".join(dict.fromkeys(_type(choice) for choice in field["anyOf"] if choice.get("type") != "null"))
    if "const" in field or "enum" in field:
        return ", ".join(f"`{value}`" for value in field.get("enum") or [field["const"]])
    if field.get("type") == "array":
        return f"list of {_type(field['items'])}".replace("of section", "of sections")
    return _TYPES.get(field.get("type", ""), "section")


def _default(field: Schema) -> str:
    if (value := field.get("default")) in (None, "", [], {}):
        return ""
    text = value if isinstance(value, str) else json.dumps(value)
    return f"`{text}`" if len(text) <= _LONGEST_DEFAULT else "built in"


def _one_line(text: str) -> str:
    return " ".join(text.split()).replace("|", "\\|")


if __name__ == "__main__":
    print("\n".join(Page().lines()))
