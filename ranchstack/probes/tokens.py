"""Trying, lending and revoking Rancher's tokens."""

import asyncio
from typing import Any

from ranchstack.components.rancher import login, tokens
from ranchstack.components.rancher.api import RancherApi


async def refused(url: str, ca: str, held: list[list[Any]]) -> list[str]:
    """Of the `held` tokens, each with its cluster's id."""
    accepted = await asyncio.gather(*(tokens.is_accepted(RancherApi.at(url, token, ca), id_) for token, id_ in held))
    return [token for (token, _), works in zip(held, accepted, strict=True) if not works]


async def sign_in(url: str, ca: str, api_tokens: list[str], passwords: list[str]) -> dict[str, Any]:
    """Return a `token` that works, and `session` if it needs a logout. Or `lockedOut`, with a cause if one is known."""
    for token in api_tokens:
        if await tokens.is_accepted(RancherApi.at(url, token, ca)):
            return {"token": token}
    try:
        for password in passwords:
            if session := await login.log_in(RancherApi.at(url, "", ca).host, ca, login.ADMIN, password):
                return {"token": session.token, "session": True}
    except login.LoginBlocked as blocked:
        return {"lockedOut": str(blocked)}
    return {"lockedOut": ""}


async def stand_in(
    url: str, ca: str, held: list[list[Any]], api_tokens: list[str], passwords: list[str]
) -> dict[str, Any]:
    """Return which of the `held` tokens are `dead`, and what `sign_in` finds to use in their place."""
    dead = await refused(url, ca, held)
    return {"dead": dead, **(await sign_in(url, ca, api_tokens, passwords) if dead else {})}


async def log_out(url: str, ca: str, token: str) -> None:
    await login.log_out(RancherApi.at(url, token, ca))


async def unproved(url: str, ca: str, token: str) -> str | None:
    """Why the token cannot do what the layers after Rancher need, if it cannot."""
    api = RancherApi.at(url, token, ca)
    if await tokens.own_renewal_time(api) == tokens.ENDED:
        return "Rancher refuses it"
    if await api.get_if_shown("/v3/clusters/local") is None:
        return "Rancher does not show it the local cluster"
    return None


async def revoke(url: str, ca: str, token: str, names: list[str]) -> list[str]:
    """Returns those that Rancher still had."""
    api = RancherApi.at(url, token, ca)
    living = [name for name in names if await api.get_if_shown(tokens.path_of(name))]
    for name in living:
        await api.delete(tokens.path_of(name))
    return living
