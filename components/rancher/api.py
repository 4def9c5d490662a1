"""Sends the requests to Rancher's API that checks and commands need."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode, urlsplit

import pulumi
from pulumi import Output, RunError

from ..access import RancherAccess
from ..errors import NotReady
from ..outputs import resolved
from . import https

UNAUTHENTICATED = "system:unauthenticated"


class TokenRefused(RunError):
    """Rancher does not know the token, or it has expired, or its user is disabled."""


class _NotVisible(NotReady):
    """Rancher has no such object, or none that the token may see."""


@dataclass(frozen=True, repr=False)
class RancherApi:
    host: str
    token: str
    ca: str

    @classmethod
    def at(cls, url: str, token: str, ca: str) -> "RancherApi":
        return cls(urlsplit(url).netloc, token, ca)

    @classmethod
    async def of(cls, access: RancherAccess) -> "RancherApi":
        return cls.at(await resolved(access.url), await resolved(access.token), await resolved(access.ca_certificate))

    @classmethod
    async def if_known(cls, access: RancherAccess) -> "RancherApi | None":
        """Return the API, or None in a preview with no real token yet. A real token has the form NAME:SECRET."""
        if pulumi.runtime.is_dry_run():
            values = Output.all(access.token, access.url, access.ca_certificate)
            if not await values.is_known() or ":" not in (await resolved(access.token) or ""):
                return None
        return await cls.of(access)

    async def get_if_shown(self, path: str) -> dict[str, Any] | None:
        try:
            return await self.get(path)
        except _NotVisible:
            return None

    async def get(self, path: str) -> dict[str, Any]:
        return await self.send("GET", path)

    async def delete(self, path: str) -> None:
        """Delete an object, unless it is gone already."""
        try:
            await self.send("DELETE", path)
        except _NotVisible:
            if await self.get_if_shown(path) is not None:
                raise

    async def send(self, method: str, path: str, body: Mapping[str, Any] | None = None) -> dict[str, Any]:
        signed = {"Authorization": f"Bearer {self.token}"}
        reply = await https.send(method, self.host, path, body, ca=self.ca, headers=signed)
        # Rancher's proxy treats an invalid token as no token, and answers 403.
        if reply.status == 401 or (reply.status == 403 and UNAUTHENTICATED in reply.text):
            raise TokenRefused(f"Rancher at {self.host} refuses the API token. See docs/credentials.md to renew it.")
        if not 200 <= reply.status < 300:
            failure = _NotVisible if reply.status in (403, 404) else NotReady
            raise failure(f"Rancher answers {path} with status {reply.status}")
        if method != "GET" and not reply.text:
            return {}
        try:
            return dict(json.loads(reply.text))
        except (TypeError, ValueError):
            raise NotReady(f"what answers {path} at {self.host} is not Rancher's API") from None

    async def find(self, collection: str, **filters: str) -> list[dict[str, Any]]:
        found: list[dict[str, Any]] = []
        query = urlencode(filters)
        while True:
            page = await self.get(f"/v3/{collection}?{query}")
            found += page["data"]
            if not (following := (page.get("pagination") or {}).get("next")):
                return found
            query = urlsplit(following).query
