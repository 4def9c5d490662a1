"""Verifying, substituting and revoking Rancher's tokens. `up` imports this module, so it loads no slow client."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ranchstack.components.rancher import login, tokens
from ranchstack.components.rancher.api import RancherApi

from .calls import probe


class HeldToken(NamedTuple):
    token: str
    cluster_id: str | None = None
    """The cluster that it may be scoped to."""


@dataclass(frozen=True, repr=False)
class Login:
    """A Rancher, and the credentials to try on it."""

    url: str
    ca: str
    api_token: str | None
    admin_password: str | None


@dataclass(frozen=True)
class LoginFailed:
    """Rancher accepts neither credential."""

    blocked_by: str = ""
    """Why no password can work, if that is known."""


@dataclass(frozen=True, repr=False)
class SignedIn:
    api: RancherApi
    is_session: bool = False
    """Whether the token comes from a login, and so needs a logout."""


@dataclass(frozen=True, repr=False)
class Substitution:
    refused: list[str]
    substitute: SignedIn | None = None
    """What works in place of the `refused` tokens, if there are any."""


async def sign_in(given: Login) -> SignedIn | LoginFailed:
    api = RancherApi.at(given.url, (given.api_token or "").strip(), given.ca)
    if api.token and await tokens.is_accepted(api):
        return SignedIn(api)
    try:
        if given.admin_password and (
            session := await login.log_in(api.host, api.ca, login.ADMIN, given.admin_password)
        ):
            return SignedIn(session, is_session=True)
    except login.LoginBlocked as blocked:
        return LoginFailed(str(blocked))
    return LoginFailed()


@probe("asking Rancher which tokens it accepts")
async def refused(url: str, ca: str, held: Sequence[HeldToken]) -> list[str]:
    """Return the tokens among `held` that Rancher refuses."""
    accepted = await asyncio.gather(*(tokens.is_accepted(RancherApi.at(url, token, ca), id_) for token, id_ in held))
    return [token for (token, _), works in zip(held, accepted, strict=True) if not works]


@probe("finding a substitute for Rancher's expired tokens")
async def substitution(given: Login, held: Sequence[HeldToken]) -> Substitution | LoginFailed:
    if not (dead := await refused(given.url, given.ca, held)):
        return Substitution([])
    substitute = await sign_in(given)
    return substitute if isinstance(substitute, LoginFailed) else Substitution(dead, substitute)


@probe("logging out of Rancher")
async def log_out(session: RancherApi) -> None:
    await login.log_out(session)


@probe("verifying the new API token")
async def verify(api: RancherApi) -> str | None:
    """Return why the token cannot do what the layers after Rancher need, or None if it can."""
    if await tokens.own_renewal_time(api) == tokens.EXPIRED:
        return "Rancher refuses it"
    if await api.get_if_shown("/v3/clusters/local") is None:
        return "Rancher does not show it the local cluster"
    return None


@probe("revoking the old API tokens")
async def revoke(api: RancherApi, names: Sequence[str]) -> list[str]:
    """Delete the tokens, and return the names of those that Rancher still had."""
    existing = [name for name in names if await api.get_if_shown(tokens.path_of(name))]
    for name in existing:
        await api.delete(tokens.path_of(name))
    return existing
