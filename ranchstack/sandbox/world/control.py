"""Implements the daemon's side of `World`, with one method for each command."""

import asyncio
import json
import secrets
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from aiohttp import web

from .assumptions import Assumptions, read_assumptions
from .aws.pool_groups import PoolSecurityGroups
from .documents import Document
from .environ import environ
from .errors import WorldError
from .existing_bucket import ExistingBuckets
from .faults import decode
from .layout import write_whole
from .processes import listening_socket
from .rancher.existing import ExistingRanchers
from .servers import Servers


class Commands:
    def __init__(self, servers: Servers) -> None:
        self._servers = servers
        self._existing_buckets = ExistingBuckets(servers)
        self._security_groups = PoolSecurityGroups(servers.aws)
        self._existing_ranchers = ExistingRanchers(servers.clusters, servers.existing_clusters, servers.ranchers)

    async def serve_charts(self, folder: str) -> None:
        self._servers.charts.replace_with(Path(folder))

    async def assume(self, environments: dict[str, Any]) -> None:
        for name, settings in environments.items():
            assumed = self._servers.scenario.environments[name] = read_assumptions(settings)
            self._servers.charts.offer(assumed.versions)
            await self._existing_buckets.assume(assumed)
            await self._security_groups.assume(assumed)
        self._servers.resync()

    async def environ(self, environment: str | None) -> dict[str, str]:
        assumed = self._servers.scenario.environments.get(environment or "", Assumptions())
        return environ(self._servers.layout, self._servers.front_door.port, assumed)

    async def existing_cluster(self, environment: str) -> str:
        return await self._servers.existing_clusters.kubeconfig(environment)

    async def existing_rancher(self, environment: str) -> dict[str, str]:
        assumed = self._servers.scenario.environments[environment]
        # Without a version the program refuses the settings, so any will do.
        return await self._existing_ranchers.access(assumed.rancher_host, assumed.versions.get("rancher", "2.14.3"))

    async def withhold(self, things: list[str]) -> None:
        self._servers.scenario.withhold(things)
        self._servers.resync()

    async def faults(self, faults: list[Document]) -> None:
        self._servers.scenario.inject(map(decode, faults))
        self._servers.resync()

    async def clusters(self) -> dict[str, str]:
        self._servers.ranchers.launch_downstream_clusters()
        clusters = list(self._servers.clusters)
        await asyncio.gather(*(cluster.ready() for cluster in clusters))
        return {cluster.name: cluster.kubeconfig() for cluster in clusters}

    async def azure_resources(self) -> list[Document]:
        return self._servers.azure.resources.everything()

    async def rancher_objects(self, host: str, type: str) -> list[Document]:
        return self._servers.ranchers.objects(host, type)

    async def rancher_events(self, host: str) -> list[Document]:
        return self._servers.ranchers.started_at(host).events.all


async def listen(servers: Servers) -> None:
    """Accept commands from whoever can read the control file. The file appears once the world is ready."""
    commands, secret = Commands(servers), secrets.token_hex(16)

    async def answer(request: web.BaseRequest) -> web.Response:
        if request.headers.get("Authorization") != secret:
            return web.json_response({"error": "The control file belongs to another sandbox."}, status=403)
        command: Callable[..., Awaitable[Any]] = getattr(commands, request.path.lstrip("/"))
        try:
            return web.json_response({"result": await command(**json.loads(await request.content.read()))})
        except WorldError as error:
            return web.json_response({"error": str(error)}, status=400)

    listener = listening_socket()
    await asyncio.get_running_loop().create_server(web.Server(answer, access_log=None), sock=listener)
    write_whole(servers.layout.control, json.dumps({"port": listener.getsockname()[1], "secret": secret}))
