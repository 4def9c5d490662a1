"""Describes what the roles in use allow."""

from collections.abc import Iterable, Mapping
from typing import Any

from ranchstack.probes.access import Item

from .live import Live
from .report import AccessGrant

_RULE_FIELDS = ("apiGroups", "resources", "resourceNames", "nonResourceURLs", "verbs")


def roles_in_use(grants: Iterable[AccessGrant], live: Live) -> dict[str, dict[str, dict[str, Any]]]:
    described: dict[str, dict[str, dict[str, Any]]] = {"global": {}, "cluster": {}, "project": {}}
    for scope, role_id, name in sorted({(grant.scope, grant.role_id, grant.role) for grant in grants if grant.role_id}):
        known = live.global_roles if scope == "global" else live.role_templates
        role = known.get(role_id, {})
        described[scope][role_id] = {
            "name": name,
            "displayName": role.get("name"),
            "exists": role_id in known,
            "builtIn": bool(role.get("builtin")),
            **(_global(role, live.role_templates) if scope == "global" else _template(role_id, live.role_templates)),
        }
    return described


def _global(role: Item, templates: Mapping[str, Item]) -> dict[str, Any]:
    inherited = _with_inherited(role.get("inheritedClusterRoles", []), templates)
    workspaces = role.get("inheritedFleetWorkspacePermissions", {})
    return {
        "rules": _plain(role.get("rules")),
        "namespacedRules": _by_namespace(role.get("namespacedRules", {})),
        "inheritedClusterRoles": inherited,
        "clusterRules": _rules_of(inherited, templates),
        "inheritedNamespacedRules": _by_namespace(role.get("inheritedNamespacedRules", {})),
        "fleetWorkspaceRules": _plain(workspaces.get("resourceRules")),
        "fleetWorkspaceVerbs": workspaces.get("workspaceVerbs") or [],
        "externalRoles": _external(inherited, templates),
    }


def _template(role_id: str, templates: Mapping[str, Item]) -> dict[str, Any]:
    role_ids = _with_inherited([role_id], templates)
    return {
        "rules": _rules_of(role_ids, templates),
        "inherits": role_ids[1:],
        "externalRoles": _external(role_ids, templates),
    }


def _with_inherited(role_ids: Iterable[str], templates: Mapping[str, Item]) -> list[str]:
    """Return these roles and all that they inherit, each once, even if they inherit in a circle."""
    found = list(dict.fromkeys(role_ids))
    for role_id in found:  # it grows as it is read
        parents = dict.fromkeys(templates.get(role_id, {}).get("roleTemplateIds", []))
        found += [parent for parent in parents if parent not in found]
    return found


def _rules_of(role_ids: Iterable[str], templates: Mapping[str, Item]) -> list[Item]:
    roles = [templates.get(role_id, {}) for role_id in role_ids]
    return _plain(rule for role in roles for field in ("rules", "externalRules") for rule in role.get(field, []))


def _external(role_ids: Iterable[str], templates: Mapping[str, Item]) -> list[str]:
    """Return the roles whose rules are those of each cluster's own ClusterRole, which Rancher does not show."""
    return [role_id for role_id in role_ids if templates.get(role_id, {}).get("external")]


def _by_namespace(rules: Mapping[str, list[Item] | None]) -> dict[str, list[Item]]:
    return {namespace: _plain(own) for namespace, own in rules.items()}


def _plain(rules: Iterable[Item] | None) -> list[Item]:
    """Return the rules as Kubernetes writes them, without duplicates."""
    plain: list[Item] = []
    for rule in rules or ():
        if (fields := {field: rule[field] for field in _RULE_FIELDS if rule.get(field)}) not in plain:
            plain.append(fields)
    return plain
