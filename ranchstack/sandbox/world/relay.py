"""Forwards a request to one of the world's own servers, and streams the response back."""

import asyncio
import socket
from collections.abc import Mapping
from contextlib import closing, suppress

import aiohttp
from aiohttp import web
from multidict import CIMultiDict
from yarl import URL

_HOP_BY_HOP = {"connection", "expect", "keep-alive", "transfer-encoding", "upgrade"}


def loopback_session(connector: aiohttp.TCPConnector) -> aiohttp.ClientSession:
    """Return a session that adds no headers, decodes nothing, keeps no cookies and has no timeout."""
    return aiohttp.ClientSession(
        connector=connector,
        timeout=aiohttp.ClientTimeout(),
        cookie_jar=aiohttp.DummyCookieJar(),
        auto_decompress=False,
        skip_auto_headers=("Accept-Encoding", "Content-Type"),
    )


async def relay(
    request: web.BaseRequest, session: aiohttp.ClientSession, url: str, overrides: Mapping[str, str]
) -> web.StreamResponse:
    headers = _end_to_end(request.headers)
    headers.update(overrides)
    body = await request.content.read()
    try:
        answer = await session.request(
            request.method, URL(url, encoded=True), headers=headers, data=body or None, allow_redirects=False
        )
    except aiohttp.ClientError as error:
        return web.Response(status=502, text=str(error))
    async with answer:
        response = web.StreamResponse(status=answer.status, headers=_end_to_end(answer.headers))
        with suppress(aiohttp.ClientError, ConnectionError):  # either side may disconnect from a watch
            await response.prepare(request)
            async for chunk in answer.content.iter_any():
                await response.write(chunk)
            return response
        response.force_close()
        return response


async def splice(client: socket.socket, port: int) -> None:
    """Copy bytes both ways between `client` and a loopback port, until either side disconnects."""
    server_reader, server_writer = await asyncio.open_connection("127.0.0.1", port)
    client_reader, client_writer = await asyncio.open_connection(sock=client)
    await asyncio.gather(_copy(client_reader, server_writer), _copy(server_reader, client_writer))


async def _copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with closing(writer), suppress(OSError):
        while chunk := await reader.read(65536):
            writer.write(chunk)
            await writer.drain()


def _end_to_end(headers: Mapping[str, str]) -> CIMultiDict[str]:
    return CIMultiDict((name, value) for name, value in headers.items() if name.lower() not in _HOP_BY_HOP)
