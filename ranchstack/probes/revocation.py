"""Deleting tokens that are ours, and finding those that only look so."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from ranchstack.components.downstream.token_descriptions import is_our_description
from ranchstack.components.rancher import login, tokens
from ranchstack.components.rancher.api import RancherApi, TokenRefused

from .calls import probe
from .tokens import Login, LoginFailed, sign_in

# The provider's tokens have these descriptions, and so do many people's.
_PROVIDERS_DESCRIPTIONS = ("", "Kubeconfig token", "Terraform bootstrap admin token")


@dataclass(frozen=True, kw_only=True, repr=False)
class Sweep:
    """Which tokens to delete. All but `our_tokens` are given by name."""

    our_tokens: Mapping[str, str]
    """Tokens to delete: each one's text by its name, or an empty text if that is not known any more."""
    cluster_ids: Collection[str] = ()
    """The clusters whose kubeconfig tokens are deleted too, if we created them."""
    keep: Collection[str] = ()
    keep_if_scoped: Collection[str] = ()
    """Renewed tokens that someone may still have. One without a scope is too powerful to leave."""


@probe("revoking Rancher's unused tokens")
async def sweep(given: Login, asked: Sweep) -> list[str] | LoginFailed:
    """Delete the tokens, and return the names of the remaining ones that look like the provider's leftovers."""
    signed_in = await sign_in(given)
    if isinstance(signed_in, LoginFailed):
        return signed_in
    api, ours = signed_in.api, asked.our_tokens
    try:
        listed = {token["id"]: token for token in await api.find("tokens")}

        def is_due(name: str) -> bool:
            scope, description = listed[name].get("clusterId"), listed[name].get("description") or ""
            is_ours = name in ours or (scope in asked.cluster_ids and is_our_description(description))
            return is_ours and name not in asked.keep and not (scope and name in asked.keep_if_scoped)

        # The token that we are signed in with goes last.
        revoked = sorted(filter(is_due, listed), key=lambda name: name == tokens.name_of(api.token))
        for name in revoked:
            await api.delete(tokens.path_of(name))
        for name in ours.keys() - listed.keys():
            await _delete_itself(replace(api, token=ours[name]))
    finally:
        if signed_in.is_session:
            await login.log_out(api)
    left = (token for name, token in listed.items() if name not in (*revoked, *asked.keep))
    return [token["id"] for token in left if _looks_left_behind(token)]


@probe("listing Rancher's tokens")
async def unclaimed(api: RancherApi) -> list[str]:
    """Return the names of the tokens that look like those that the provider leaves behind."""
    return [one["id"] for one in await api.find("tokens") if _looks_left_behind(one)]


async def _delete_itself(api: RancherApi) -> None:
    """Let an unscoped token delete itself. Rancher hides the tokens of an earlier `rancherToken`'s user from us."""
    if api.token:
        with suppress(TokenRefused):
            await api.delete(tokens.path_of(tokens.name_of(api.token)))


def _looks_left_behind(token: Mapping[str, Any]) -> bool:
    unused = token.get("isDerived") and not any(token.get(field) for field in ("clusterId", "lastUsedAt", "expired"))
    return bool(unused) and (token.get("description") or "") in _PROVIDERS_DESCRIPTIONS
