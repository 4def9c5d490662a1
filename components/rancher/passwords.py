"""Finds the admin's password. The provider tries only the first one, for minutes, and then suggests no fix."""

import base64
from collections.abc import Sequence

from pulumi import Resource

from ..errors import NotReady
from ..kube.reader import SECRET, Reader
from ..readiness import until
from .login import ADMIN, log_in, log_out
from .values import NAMESPACE


async def read_first_password(cluster: Reader) -> str:
    """Read the bootstrap password. The chart keeps one that the namespace already has, whatever our values say."""
    found = await cluster.find(SECRET, NAMESPACE, fields={"metadata.name": "bootstrap-secret"})
    return base64.b64decode(found[0].get("data", {}).get("bootstrapPassword", "")).decode() if found else ""


async def wait_for_password(
    hostname: str, ca: str, candidates: Sequence[str | None], *, seconds: float, resource: Resource
) -> str | None:
    """Return the first password that works, or None. A new Rancher refuses them all until it has created its admin."""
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
