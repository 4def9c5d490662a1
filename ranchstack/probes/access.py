"""Listing Rancher's users, roles and bindings."""

import asyncio
from dataclasses import dataclass
from typing import Any

from ranchstack.components.errors import NotReady
from ranchstack.components.rancher import login, tokens
from ranchstack.components.rancher.api import RancherApi

from .calls import probe
from .tokens import Login, LoginFailed, sign_in

Item = dict[str, Any]

_ORIGIN = ("id", "name", "created", "creatorId")
_SUBJECT = ("userId", "userPrincipalId", "groupId", "groupPrincipalId", "serviceAccount")
# Only these fields leave the probe, because a provider's or a cluster's others may hold secrets.
_FIELDS = {
    "authconfigs": ("id", "enabled", "accessMode", "allowedPrincipalIds"),
    "users": (*_ORIGIN, "username", "enabled", "principalIds", "me", "labels", "annotations"),
    "clusters": _ORIGIN,
    "projects": (*_ORIGIN, "labels"),
    "globalroles": (
        *("id", "name", "builtin", "newUserDefault", "rules", "namespacedRules"),
        *("inheritedClusterRoles", "inheritedNamespacedRules", "inheritedFleetWorkspacePermissions"),
    ),
    "roletemplates": ("id", "name", "builtin", "rules", "roleTemplateIds", "external", "externalRules"),
    "globalrolebindings": (*_ORIGIN, *_SUBJECT, "labels", "globalRoleId"),
    "clusterroletemplatebindings": (*_ORIGIN, *_SUBJECT, "labels", "roleTemplateId", "clusterId"),
    "projectroletemplatebindings": (*_ORIGIN, *_SUBJECT, "roleTemplateId", "projectId"),
}


@dataclass(frozen=True)
class Listing:
    """What Rancher shows to one user."""

    collections: dict[str, list[Item]]
    """The items of each collection under `/v3`. A collection that the user may not list is missing."""
    user_id: str
    principals: list[str]
    """The user's own principal and its groups."""

    @property
    def hidden(self) -> list[str]:
        return [collection for collection in _FIELDS if collection not in self.collections]


@probe("listing Rancher's users, roles and bindings")
async def listing(given: Login) -> Listing | LoginFailed:
    signed_in = await sign_in(given)
    if isinstance(signed_in, LoginFailed):
        return signed_in
    try:
        return await _read(signed_in.api)
    finally:
        if signed_in.is_session:
            await login.log_out(signed_in.api)


async def _read(api: RancherApi) -> Listing:
    found = await asyncio.gather(*(_items(api, collection) for collection in _FIELDS))
    collections = {name: items for name, items in zip(_FIELDS, found, strict=True) if items is not None}
    user_id = next((user["id"] for user in collections.get("users", []) if user.get("me")), None)
    if user_id is None:
        user_id = (await tokens.shown(api, tokens.name_of(api.token)) or {}).get("userId", "")
    principals = await api.get_if_shown("/v3/principals") or {}
    return Listing(collections, user_id, [principal["id"] for principal in principals.get("data", [])])


async def _items(api: RancherApi, collection: str) -> list[Item] | None:
    try:
        items = await api.find(collection)
    except NotReady:
        if await api.get_if_shown(f"/v3/{collection}?limit=1") is None:
            return None
        raise
    return [{field: item[field] for field in _FIELDS[collection] if item.get(field) is not None} for item in items]
