"""Logs in to Rancher with a password."""

import json
from contextlib import suppress

from pulumi import RunError

from ..errors import NotReady
from . import https
from .api import RancherApi

ADMIN = "admin"
# Rancher 2.13 added the second, and later versions can turn off the first.
_LOGINS = ("/v3-public/localProviders/local?action=login", "/v1-public/login")


class LoginBlocked(RunError):
    """No password would work. The message gives the cause and the fix."""


class LocalLoginHidden(LoginBlocked):
    """Rancher lets people log in through its identity provider only. Tokens still work."""


async def log_in(hostname: str, ca: str, username: str, password: str) -> RancherApi | None:
    """Return a session, or None if the password is refused. It lasts for hours, whatever is asked: log out."""
    login = {"type": "localProvider", "username": username, "password": password, "description": "ranchstack"}
    for path in _LOGINS:
        reply = await https.post(hostname, path, login, ca=ca)
        if reply.status != 404:
            break
    # An ingress with no route to Rancher answers 404 too, and a firewall 403, but not with one of Rancher's errors.
    if reply.status == 404 and _is_ranchers_error(reply):
        raise LocalLoginHidden(
            f"Rancher's feature hide-local-auth-provider keeps {username} from logging in. Turn it off"
        )
    if reply.status == 403 and _is_ranchers_error(reply):
        raise LoginBlocked(f"the user {username} is disabled in Rancher. Enable it under Users & Authentication")
    if reply.status == 401:
        return None
    if reply.status not in (200, 201):
        raise NotReady(f"Rancher answers a login with status {reply.status}")
    try:
        return RancherApi(hostname, json.loads(reply.text)["token"], ca)
    except (ValueError, KeyError, TypeError):
        raise NotReady(f"what answers a login at {hostname} is not Rancher's API") from None


async def log_out(session: RancherApi) -> None:
    with suppress(RunError):  # it then expires by itself
        await session.send("POST", "/v3/tokens?action=logout")


def _is_ranchers_error(reply: https.Reply) -> bool:
    with suppress(ValueError, AttributeError):
        return bool(json.loads(reply.text).get("type") == "error")
    return False
