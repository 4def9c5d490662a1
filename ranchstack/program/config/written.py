"""A stack's config as the engine puts it together from the stack's file and Pulumi.yaml. Nothing is decrypted."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from ranchstack.components.errors import Problem
from ranchstack.components.kube.values import is_text_value
from ranchstack.components.reading import Document, Place, load_json
from ranchstack.components.scalars import Ambiguity

from .keys import PREFIX, TEMPLATED, TEMPLATES, UNSET, full_key, near_misses, overindented
from .settings import SECRETS, how_to_set

_FILE_KEYS = ("config", "encryptedkey", "encryptionsalt", "environment", "secretsprovider")
_OUTDENTED = "is outside config, where Pulumi ignores it. Indent it under config, or remove it."
_EMPTY = f"has no value. Indent its settings under it, or remove the key. To drop inherited ones, write {UNSET}."


@dataclass
class Written:
    config: dict[str, Any] = field(default_factory=dict)
    """Of every namespace, by full key."""
    problems: list[Problem] = field(default_factory=list)
    plain_secrets: list[Problem] = field(default_factory=list)
    """Apart from the other problems, because even `destroy` refuses these."""
    imports_esc: bool = False
    from_manifest: list[Place] = field(default_factory=list)
    """The settings that Pulumi.yaml gives, unless the stack's own value replaces them."""

    @property
    def ours(self) -> dict[str, Any]:
        """Our keys as the engine has them. `Project.merged` adds included files and templates."""
        return {key.removeprefix(PREFIX): value for key, value in self.config.items() if key.startswith(PREFIX)}

    @property
    def others(self) -> dict[str, Any]:
        return {key: value for key, value in self.config.items() if not key.startswith(PREFIX)}


def plain_secret(name: str) -> Problem:
    return Problem(
        name,
        f"is a secret, but is written in plain text. Remove it, and set it with {how_to_set(name)}. "
        "Rotate it if it was ever committed or deployed: git and the stack's history keep the text.",
    )


def nested_secret(setting: str) -> Problem:
    known = ", ".join(SECRETS)
    return Problem(
        setting, f"a secret here would reach the state in plain text. Secrets are the top-level keys {known}."
    )


def is_secure(value: Any) -> bool:
    return isinstance(value, dict) and value.keys() == {"secure"} and isinstance(value["secure"], str)


def secret_paths(data: Any, path: str = "") -> Iterator[str]:
    if is_secure(data):
        yield path
    elif isinstance(data, dict | list):
        for key, value in data.items() if isinstance(data, dict) else enumerate(data):
            yield from secret_paths(value, f"{path}.{key}" if path else str(key))


def engine_text(value: Any) -> str:
    """Return a key's value as the engine hands it to the program: text as it is, and anything else as JSON."""
    if isinstance(value, float):  # Go needs an exponent later than Python, and does not pad it
        return f"{Decimal(repr(value)):f}" if abs(value) >= 1e-6 else repr(value).replace("e-0", "e-")
    return "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def decoded(texts: dict[str, str]) -> tuple[dict[str, Any], list[Problem]]:
    """Return the settings that the engine's `texts` hold, and the problems of those that are left out."""
    settings, problems = {}, []
    for name, text in texts.items():
        if text in ("", "null"):
            problems.append(Problem(name, _EMPTY))
            continue
        try:
            settings[name] = load_json(text) if text.startswith(("{", "[")) else text
        except json.JSONDecodeError:
            settings[name] = text
        except ValueError as error:
            problems.append(Problem(name, str(error)))
    return settings, problems


def as_settings(ours: dict[str, Any]) -> tuple[dict[str, Any], list[Problem]]:
    """Return what `decoded` does for a file's values, except that a top-level number or boolean keeps its type."""
    settings, problems = decoded({name: engine_text(value) for name, value in ours.items()})
    return settings | {name: value for name, value in ours.items() if isinstance(value, int | float)}, problems


def read_config(stack: Document, manifest: Document, *, has_own_code: bool) -> Written:
    """Both documents are maps, and so is the stack's `config` if it has one."""
    project, own, shared = manifest.value["name"], stack.value.get("config") or {}, manifest.value.get("config")
    shared = shared if isinstance(shared, dict) else {}  # text is the old spelling of stackConfigDir
    written = Written(imports_esc=bool(stack.value.get("environment")))
    problems, anchoring = written.problems, anchor_holders(stack)
    problems += [Problem(key, _OUTDENTED) for key in stack.value if key not in (*_FILE_KEYS, *anchoring)]
    problems += [Problem(key, _OUTDENTED) for key in manifest.value if ":" in key]
    problems += near_misses(own, project, has_own_code=has_own_code)
    problems += near_misses(shared, project, has_own_code=True)
    problems += overindented([*own.values(), *shared.values()])
    for key, value in own.items():
        if (full := full_key(key, project)) in written.config:
            problems.append(Problem(key, f"is {full}, which is set already. Keep one."))
        written.config[full] = value
        if _names_a_secret(full) and engine_text(value) and not is_secure(value):
            written.plain_secrets.append(plain_secret(full.removeprefix(PREFIX)))
    for key in sorted(shared):
        full = full_key(key, project)
        if _names_a_secret(full) and _shared_value(shared[key]) is not None:  # the engine encrypts nothing there
            written.plain_secrets.append(plain_secret(full.removeprefix(PREFIX)))
        problems += _add_shared(written, full, shared[key], project)
    problems += ambiguous(stack, project, in_manifest=False)
    problems += ambiguous(manifest, project, in_manifest=True)
    return written


def anchor_holders(document: Document) -> set[str | int]:
    """Return the top-level keys that hold anchors for the rest of the file. Pulumi lets any key do so."""
    return {place[0] for place in document.anchors if place and ":" not in str(place[0])}


def _names_a_secret(key: str) -> bool:
    return key.startswith(PREFIX) and key.removeprefix(PREFIX) in SECRETS


def _shared_value(entry: Any) -> Any:
    if not isinstance(entry, dict):
        return entry
    return entry.get("value") if entry.get("default") is None else entry["default"]


def _add_shared(written: Written, key: str, entry: Any, project: str) -> list[Problem]:
    """Apply one entry of Pulumi.yaml. Its key may be a path, and the stack's own value replaces it whole."""
    value, is_ours, setting = _shared_value(entry), key.startswith(PREFIX), key.removeprefix(PREFIX)
    if is_ours and (fault := _shared_fault(key, entry, value, project)):
        return [Problem(setting, f"in Pulumi.yaml, {fault}")]
    namespace, _, name = key.partition(":")
    first, *inner = name.split(".")
    *parents, last = f"{namespace}:{first}", *inner
    if value is None:
        return []
    config = written.config
    for parent in parents:
        config = config.setdefault(parent, {})
        if not isinstance(config, dict):
            return [Problem(setting, "in Pulumi.yaml, this leads into a setting that is no map.")] if is_ours else []
    if is_ours and config.get(last, UNSET) == UNSET:
        written.from_manifest.append((first, *inner))
    config.setdefault(last, _typed(value) if parents else value)
    return []


def _shared_fault(key: str, entry: Any, value: Any, project: str) -> str | None:
    if "[" in key:
        return "a key cannot have brackets. Write the whole list or map."
    if not isinstance(entry, dict):
        return "this has no value. Give it one, or remove the key." if entry is None else None
    # Only in the project's own namespace can an entry declare a type, for the stacks to give the value.
    allowed = {"value", "description", "secret"}
    if key.startswith(f"{project}:"):
        allowed |= {"default", "type", "items"}
    if entry.keys() - allowed or (value is None and "type" not in allowed):
        return "a setting's value goes under `value`, as in `value: {region: us-east-1}`."
    return None


def _typed(value: Any) -> Any:
    """At the end of a path, Pulumi takes text for the boolean or the whole number that it spells."""
    if isinstance(value, str) and re.fullmatch(r"[-+]\d{1,18}|[1-9]\d{0,17}|0", value, re.ASCII):
        return int(value)
    return value == "true" if value in ("true", "false") else value


def ambiguous(document: Document, project: str, *, in_manifest: bool) -> Iterator[Problem]:
    for place, ambiguity in document.ambiguities.items():
        if len(place) < 2 or place[0] != "config" or not (key := full_key(str(place[1]), project)).startswith(PREFIX):
            continue
        if in_manifest and place[2:3] not in ((), ("value",), ("default",)):
            continue
        path = (*key.removeprefix(PREFIX).split("."), *place[3 if in_manifest else 2 :])
        if path[0] not in SECRETS and _matters(ambiguity, path):
            where = "in Pulumi.yaml, this " if in_manifest else ""
            yield Problem(".".join(map(str, path)), where + ambiguity.value)


def _matters(ambiguity: Ambiguity, path: Place) -> bool:
    # After the name of a cluster or a template, which may be any.
    start = 3 if path[0] == TEMPLATES else 2 if path[0] in TEMPLATED else 1
    chart_path = path[path.index("values", start) + 1 :] if "values" in path[start:] else ()
    if ambiguity is Ambiguity.SWITCH:  # elsewhere the setting's type decides
        return bool(chart_path) and not is_text_value(chart_path)
    if (
        ambiguity is Ambiguity.EMPTY
    ):  # Helm removes a default that is set to nothing, and `decoded` refuses a top-level key
        return len(path) > 1 and not chart_path and "policy" not in path[start:-1]
    return True
