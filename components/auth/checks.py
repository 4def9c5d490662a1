"""Holds a change of identity provider against the live Rancher, so that it locks nobody out by surprise."""

from typing import Any

from ..rancher import tokens
from ..rancher.api import RancherApi
from .provider import RancherAuthArgs
from .settings import HIDE_LOCAL, EntraAuth

LOCAL = "local"


async def enabled_providers(api: RancherApi) -> dict[str, dict[str, Any]]:
    return {one["id"]: one for one in await api.find("authconfigs") if one.get("enabled") and one["id"] != LOCAL}


async def token_provider(api: RancherApi) -> str:
    """Return the provider that the API token depends on. Rancher deletes the token when that one is disabled."""
    token = await tokens.shown(api, tokens.name_of(api.token)) or {}
    return str(token.get("authProvider") or LOCAL)


async def hides_local_login(api: RancherApi) -> bool:
    """Return whether enabling a provider would turn local logins off."""
    feature = await api.get_if_shown(f"/v3/features/{HIDE_LOCAL}") or {}
    value = feature.get("value")
    return bool((feature.get("status") or {}).get("default") if value is None else value)


def takes_nothing_away(live: dict[str, Any], args: RancherAuthArgs) -> bool:
    """Return whether an enabled provider has our application, and lets in nobody whom `args` would not."""
    own = args.settings
    field, client = ("applicationId", own.application_id) if isinstance(own, EntraAuth) else ("clientId", own.client_id)
    is_alike = (live.get(field), live.get("accessMode")) == (client, own.access_mode)
    return is_alike and set(live.get("allowedPrincipalIds") or ()) <= set(args.allowed)


async def disable(api: RancherApi, provider: str) -> None:
    if config := (await enabled_providers(api)).get(provider):
        await api.send("POST", f"/v3/{config['type']}s/{provider}?action=disable")
