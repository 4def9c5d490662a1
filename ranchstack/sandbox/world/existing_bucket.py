"""Creates the user's existing bucket. Only one on AWS is simulated: nothing answers at another service's host."""

import re
import ssl

import aiohttp

from .assumptions import Assumptions
from .aws.gateway import AWS_HOSTS, access_key_for
from .servers import Servers


class ExistingBuckets:
    def __init__(self, servers: Servers) -> None:
        self._servers = servers
        self._created: set[str] = set()

    async def assume(self, assumed: Assumptions) -> None:
        backups = assumed.settings.get("backups")
        if not isinstance(backups, dict) or backups.get("kind") != "existing":
            return
        name, endpoint = str(backups.get("bucket")), str(backups.get("endpoint") or "s3.amazonaws.com")
        if name in self._created or not re.fullmatch(r"[a-z0-9-]{3,63}", name) or not re.search(AWS_HOSTS, endpoint):
            return
        proxy = f"http://127.0.0.1:{self._servers.front_door.port}"
        trust = ssl.create_default_context(cafile=self._servers.layout.ca)
        # moto checks no signature, but takes the account from it.
        credential = f"{access_key_for(assumed.aws_account)}/0/us-east-1/s3/aws4_request"
        async with (
            aiohttp.ClientSession(headers={"Authorization": f"AWS4-HMAC-SHA256 Credential={credential}"}) as session,
            session.put(f"https://s3.amazonaws.com/{name}", proxy=proxy, ssl=trust) as answer,
        ):
            if answer.ok:
                self._created.add(name)
