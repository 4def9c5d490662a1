"""The front door is a CONNECT proxy whose tunnels all end on loopback. It never dials out or resolves a name."""

import asyncio
import logging
import re
import socket
import ssl
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from http import HTTPStatus

from aiohttp import web

from .certificates import Authority
from .processes import listening_socket
from .relay import splice
from .scenario import Scenario

Handler = Callable[[web.BaseRequest], Awaitable[web.StreamResponse]]

_log = logging.getLogger(__name__)
_LONGEST_HEAD = 65536


@dataclass(frozen=True)
class Site:
    """A site is the server at the far end of a tunnel."""

    tls: ssl.SSLContext
    handle: Handler


class Unreachable(Exception):
    """The host is part of this world, but nothing answers there yet."""


Finder = Callable[[str], Site | None]
Passthrough = Callable[[str, int], int | None]
"""Maps a host and a port to the loopback port of a server that must see the client's own TLS."""


def public_service(authority: Authority, hosts: str, handle: Handler) -> Finder:
    """Serve `handle`, with a trusted certificate, at every host that the expression `hosts` matches."""
    return lambda host: Site(authority.context(host), handle) if re.fullmatch(hosts, host) else None


def host_of(request: web.BaseRequest) -> str:
    return request.host.lower().removesuffix(":443")


class FrontDoor:
    def __init__(self, finders: Sequence[Finder], scenario: Scenario, passthrough: Passthrough | None = None) -> None:
        self._finders, self._scenario, self._passthrough = finders, scenario, passthrough
        self._listener = listening_socket()
        self._listener.setblocking(False)
        self._handshakes: set[asyncio.Task[None]] = set()
        self.port: int = self._listener.getsockname()[1]

    async def serve(self) -> None:
        with self._listener:
            while True:
                with suppress(ConnectionAbortedError):
                    client, _ = await asyncio.get_running_loop().sock_accept(self._listener)
                    greeting = asyncio.create_task(self._open_tunnel(client))
                    self._handshakes.add(greeting)
                    greeting.add_done_callback(self._handshakes.discard)

    async def _open_tunnel(self, client: socket.socket) -> None:
        loop = asyncio.get_running_loop()
        try:
            opening = await _first_line(client)
            status, site = self._route(opening)
            ending = "\r\n" if site else "Content-Length: 0\r\nConnection: close\r\n\r\n"
            await loop.sock_sendall(client, f"HTTP/1.1 {status} {status.phrase}\r\n{ending}".encode())
            if site is None:
                _log.info("%s %s", status.value, opening)
                client.close()
                return
            if isinstance(site, int):
                await splice(client, site)
                return
            # Cancellation stops a relayed watch as soon as its client disconnects.
            server = web.Server(
                partial(self._answer, site), access_log=None, auto_decompress=False, handler_cancellation=True
            )
            await loop.connect_accepted_socket(server, client, ssl=site.tls)
        except OSError as error:  # most often a client that does not trust the certificate
            _log.info("tunnel closed: %r", error)
            client.close()

    def _route(self, opening: str) -> tuple[HTTPStatus, Site | int | None]:
        if target := re.fullmatch(r"CONNECT ([A-Za-z0-9.-]+):(\d{1,5}) HTTP/1\.[01]", opening):
            try:
                if target[2] != "443":
                    port = self._passthrough(target[1].lower(), int(target[2])) if self._passthrough else None
                    return HTTPStatus.OK if port else HTTPStatus.FORBIDDEN, port
                for find in self._finders:
                    if site := find(target[1].lower()):
                        return HTTPStatus.OK, site
            except Unreachable:
                return HTTPStatus.BAD_GATEWAY, None
        return HTTPStatus.FORBIDDEN, None

    async def _answer(self, site: Site, request: web.BaseRequest) -> web.StreamResponse:
        if request.headers.get("Expect", "").lower() == "100-continue":
            await request.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        response: web.StreamResponse
        if status := self._scenario.failure_status(host_of(request), request.method, request.path):
            response = _injected_failure(status)
        else:
            response = await site.handle(request)
        _log.info("%s %s %s%s", response.status, request.method, request.host, request.raw_path)
        return response


async def _first_line(client: socket.socket) -> str:
    head = b""
    while b"\r\n\r\n" not in head:
        more = await asyncio.get_running_loop().sock_recv(client, 4096)
        if not more or len(head) > _LONGEST_HEAD:
            raise ConnectionError("no request arrived")
        head += more
    return head.partition(b"\r\n")[0].decode("latin-1")


def _injected_failure(status: int) -> web.Response:
    """Return an error whose body both Rancher's and Azure's clients can parse."""
    problem = {"code": "InjectedFault", "message": f"The sandbox was told to answer {status}."}
    return web.json_response({"type": "error", "status": str(status), **problem, "error": problem}, status=status)
