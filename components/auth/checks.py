"""Holds a change of identity provider against the live Rancher, so that it locks nobody out by surprise."""

from typing import Any

from ..rancher import tokens
from ..rancher.api import RancherApi
from .provider import RancherAuthArgs
from .settings import HIDE_LOCAL, AuthSettings, OidcAuth

LOCAL = "local"
# Our settings and Rancher have the same names for these.
_IDENTITY = ("accessMode", "applicationId", "clientId", "hostname", "issuer", "tenantId")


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


async def takes_nothing_away(api: RancherApi, args: RancherAuthArgs) -> bool:
    """Return whether the enabled provider has our application, and lets in nobody whom `args` would not."""
    live, wanted = await _config(api, args.settings), args.settings.model_dump(by_alias=True)
    is_alike = all(live.get(field) == wanted[field] for field in _IDENTITY if field in wanted)
    return is_alike and set(live.get("allowedPrincipalIds") or ()) <= set(args.allowed)


async def keeps_another_issuers_endpoints(api: RancherApi, settings: AuthSettings) -> bool:
    """Endpoints that were typed into Rancher win over the issuer's own, and the provider never removes them."""
    if not isinstance(settings, OidcAuth):
        return False
    live = await _config(api, settings)
    return bool(live.get("authEndpoint")) and live.get("issuer") != settings.issuer


async def _config(api: RancherApi, settings: AuthSettings) -> dict[str, Any]:
    """The list of providers lacks each one's own fields."""
    return await api.get(f"/v3/authconfigs/{settings.provider}")


async def disable(api: RancherApi, provider: str) -> None:
    if config := (await enabled_providers(api)).get(provider):
        await api.send("POST", f"/v3/{config['type']}s/{provider}?action=disable")
