"""Logging in to a Rancher with a password."""

import json
from contextlib import suppress

from pulumi import RunError

from ..errors import NotReady
from . import https
from .api import RancherApi

ADMIN = "admin"
# Rancher 2.13 added the second, and later versions can turn off the first.
_LOGINS = ("/v3-public/localProviders/local?action=login", "/v1-public/login")


async def log_in(hostname: str, ca: str, username: str, password: str) -> RancherApi | None:
    """A session, or None if the password is refused. Rancher lets it last for hours, whatever is asked: log out."""
    login = {"type": "localProvider", "username": username, "password": password, "description": "ranchstack"}
    for path in _LOGINS:
        reply = await https.post(hostname, path, login, ca=ca)
        if reply.status != 404:
            break
    if reply.status not in (200, 201, 401, 403):
        raise NotReady(f"Rancher answers a login with status {reply.status}")
    if reply.status >= 300:
        return None
    try:
        return RancherApi(hostname, json.loads(reply.text)["token"], ca)
    except (ValueError, KeyError, TypeError):
        raise NotReady(f"what answers a login at {hostname} is not Rancher's API") from None


async def log_out(session: RancherApi) -> None:
    with suppress(RunError):  # it then runs out by itself
        await session.send("POST", "/v3/tokens?action=logout")
