"""Logging in to a Rancher with a password. The provider only tries the first, for minutes, and then gives no cure."""

import base64
import json
from collections.abc import Sequence
from contextlib import suppress

from pulumi import Resource, RunError

from ..errors import NotReady
from ..kube.reader import SECRET, Reader
from ..readiness import until
from . import https
from .api import RancherApi
from .values import NAMESPACE

ADMIN = "admin"
# Rancher 2.13 added the second, and later versions can turn off the first.
_LOGINS = ("/v3-public/localProviders/local?action=login", "/v1-public/login")


async def held_first_password(cluster: Reader) -> str:
    """The chart keeps the one that a namespace already has, whatever our values say."""
    found = await cluster.find(SECRET, NAMESPACE, fields={"metadata.name": "bootstrap-secret"})
    return base64.b64decode(found[0].get("data", {}).get("bootstrapPassword", "")).decode() if found else ""


async def wait_for_password(
    hostname: str, ca: str, candidates: Sequence[str | None], *, seconds: float, resource: Resource
) -> str | None:
    """The first that works, or None if all stay refused. A new Rancher refuses all until it has made its admin."""
    refused = False

    async def attempt() -> str:
        nonlocal refused
        refused = False
        for password in dict.fromkeys(filter(None, candidates)):
            if session := await log_in(hostname, ca, ADMIN, password):
                await log_out(session)
                return password
        refused = True
        raise NotReady("Rancher refuses every password that is known")

    try:
        return await until("admin can log in", attempt, seconds=seconds, resource=resource)
    except NotReady:
        if refused:
            return None
        raise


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
