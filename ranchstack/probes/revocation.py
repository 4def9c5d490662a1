"""Deleting tokens that are ours, and finding those that only look so."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from ranchstack.components.downstream.token_descriptions import is_our_description
from ranchstack.components.rancher import login, tokens
from ranchstack.components.rancher.api import RancherApi, TokenRefused

from .tokens import sign_in

# What the provider's tokens are described as. So are many of people's.
_PROVIDERS_DESCRIPTIONS = ("", "Kubeconfig token", "Terraform bootstrap admin token")


async def sweep(
    url: str,
    ca: str,
    api_tokens: list[str],
    passwords: list[str],
    ours: dict[str, str],
    cluster_ids: list[str],
    used: list[str],
    renewed: list[str],
) -> dict[str, Any]:
    """Delete `ours`, which are bearer tokens by name, and the kubeconfig tokens that we created for `cluster_ids`.

    The `used` stay. So do the `renewed` if they are scoped, so that whoever has one can change over.
    """
    way = await sign_in(url, ca, api_tokens, passwords)
    if "lockedOut" in way:
        return way
    api = RancherApi.at(url, way["token"], ca)
    try:
        listed = {token["id"]: token for token in await api.find("tokens")}

        def is_due(name: str) -> bool:
            scope, description = listed[name].get("clusterId"), listed[name].get("description") or ""
            is_ours = name in ours or (scope in cluster_ids and is_our_description(description))
            return is_ours and name not in used and not (scope and name in renewed)

        # The token that we are signed in with goes last.
        revoked = sorted(filter(is_due, listed), key=lambda name: name == tokens.name_of(api.token))
        for name in revoked:
            await api.delete(tokens.path_of(name))
        for name in ours.keys() - listed.keys():
            await _delete_itself(RancherApi.at(url, ours[name], ca))
    finally:
        if way.get("session"):
            await login.log_out(api)
    left = (token for name, token in listed.items() if name not in (*revoked, *used))
    return {"revoked": revoked, "unclaimed": [token["id"] for token in left if _looks_left_behind(token)]}


async def unclaimed(url: str, ca: str, token: str) -> list[str]:
    """Return the names of the tokens that look like those that the provider leaves behind."""
    return [one["id"] for one in await RancherApi.at(url, token, ca).find("tokens") if _looks_left_behind(one)]


async def _delete_itself(api: RancherApi) -> None:
    """Rancher hides the tokens of an earlier `rancherToken`'s user from us, but one with no scope can delete itself."""
    if api.token:
        with suppress(TokenRefused):
            await api.delete(tokens.path_of(tokens.name_of(api.token)))


def _looks_left_behind(token: Mapping[str, Any]) -> bool:
    unused = token.get("isDerived") and not any(token.get(field) for field in ("clusterId", "lastUsedAt", "expired"))
    return bool(unused) and (token.get("description") or "") in _PROVIDERS_DESCRIPTIONS
