"""Trying, lending and revoking Rancher's tokens."""

import asyncio
from typing import Any

from ranchstack.components.rancher import login, tokens
from ranchstack.components.rancher.api import RancherApi


async def refused(url: str, ca: str, held: list[list[Any]]) -> list[str]:
    """Of the `held` tokens, each with its cluster's id."""
    accepted = await asyncio.gather(*(tokens.is_accepted(RancherApi.at(url, token, ca), id_) for token, id_ in held))
    return [token for (token, _), works in zip(held, accepted, strict=True) if not works]


async def stand_in(url: str, ca: str, held: list[list[Any]], spares: list[str], passwords: list[str]) -> dict[str, Any]:
    """Which of the `held` tokens are refused, and a token to use in their place."""
    dead = await refused(url, ca, held)
    if not dead:
        return {"dead": []}
    for spare in spares:
        if await tokens.is_accepted(RancherApi.at(url, spare, ca)):
            return {"dead": dead, "token": spare}
    for password in passwords:
        if session := await login.log_in(RancherApi.at(url, "", ca).host, ca, login.ADMIN, password):
            return {"dead": dead, "token": session.token, "session": True}
    return {"dead": dead}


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
        await api.send("DELETE", tokens.path_of(name))
    return living
