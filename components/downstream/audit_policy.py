"""Validates an audit policy. The API server does not start with one that it cannot load.

It only warns of an unknown key, and goes on without it. We refuse that too: a rule whose `verbs` is misspelt matches
every verb.
"""

import re
from typing import Any

from ..settings import name_hint

# The API group that matches all, from Kubernetes 1.36.
ANY_GROUP = "*"

_LEVELS = ("None", "Metadata", "Request", "RequestResponse")
_STAGES = ("RequestReceived", "ResponseStarted", "ResponseComplete", "Panic")
_GROUP = r"(?=.{1,253}$)[a-z0-9]([a-z0-9-]*[a-z0-9])?(\.[a-z0-9]([a-z0-9-]*[a-z0-9])?)*"

_TYPES = {
    str: "text",
    bool: "true or false",
    dict: "a map",
    list: "a list of maps",
    list[str]: "a list of texts",
}
_OMISSIONS = {"omitStages": list[str], "omitManagedFields": bool}
_POLICY = {"apiVersion": str, "kind": str, "metadata": dict, "rules": list, **_OMISSIONS}
_RULE = {
    "level": str,
    "resources": list,
    **dict.fromkeys(("users", "userGroups", "verbs", "namespaces", "nonResourceURLs"), list[str]),
    **_OMISSIONS,
}
_RESOURCES = {"group": str, "resources": list[str], "resourceNames": list[str]}


def validate(policy: dict[str, Any]) -> None:
    """Raise `ValueError` for the first problem."""
    if not policy.get("rules"):
        raise ValueError("the API server refuses a policy without rules. Add some, or set enabled to false.")
    _validate_keys(policy, _POLICY, "the policy")
    for number, rule in enumerate(policy["rules"], 1):
        _validate_rule(rule, f"rule {number}")


def groups(policy: dict[str, Any]) -> set[str]:
    """Return the API groups that a valid policy names."""
    return {entry.get("group") or "" for rule in policy["rules"] for entry in rule.get("resources") or []}


def _validate_rule(rule: Any, place: str) -> None:
    if not isinstance(rule, dict) or rule.get("level") not in _LEVELS:
        raise ValueError(f"{place} has no valid level. Use one of: {', '.join(_LEVELS)}.")
    _validate_keys(rule, _RULE, place)
    for url in rule.get("nonResourceURLs") or []:
        if rule.get("resources") or rule.get("namespaces"):
            raise ValueError(f"{place} has nonResourceURLs beside resources or namespaces. Split it into two rules.")
        if not re.fullmatch(r"\*|/[^*]*\*?", url):
            raise ValueError(f"{place} has the URL {url!r}. Start it with /, and use * only at its end.")
    for entry in rule.get("resources") or []:
        _validate_keys(entry, _RESOURCES, f"each entry of resources in {place}")
        group = entry.get("group")
        if group and group != ANY_GROUP and not re.fullmatch(_GROUP, group):
            raise ValueError(f"{place} has the group {group!r}. Give it in lower case and with no version, as in apps.")
        if entry.get("resourceNames") and not entry.get("resources"):
            raise ValueError(f"{place} has resourceNames without resources. Add the resources that they name.")


def _validate_keys(data: Any, types: dict[str, Any], place: str) -> None:
    if not isinstance(data, dict):
        raise ValueError(f"{place} must be a map, with keys from: {', '.join(types)}.")
    for key, value in data.items():
        if key not in types:
            raise ValueError(f"{key} is not a key of {place}. {name_hint(str(key), list(types))}")
        if value is not None and not _is_of_type(value, types[key]):
            raise ValueError(f"{key} of {place} must be {_TYPES[types[key]]}.")
    for stage in data.get("omitStages") or []:
        if stage not in _STAGES:
            raise ValueError(f"{place} omits the stage {stage!r}. Use one of: {', '.join(_STAGES)}.")


def _is_of_type(value: Any, wanted: Any) -> bool:
    if wanted == list[str]:
        return isinstance(value, list) and all(isinstance(item, str) for item in value)
    return isinstance(value, wanted)
