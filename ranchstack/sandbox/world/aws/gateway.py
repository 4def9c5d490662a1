"""Answers for AWS's real host names by passing requests to moto, in the account that the caller's key names."""

import re
import sys
import threading
from collections.abc import Mapping
from typing import Any

import aiohttp
from aiohttp import web

from ..layout import Layout
from ..processes import Processes, listening_socket
from ..relay import loopback_session, relay

AWS_HOSTS = r"([a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?\.)+(amazonaws\.com(\.cn)?|api\.aws)"
CHOSEN_ID = "x-chosen-id"
_KEY_PREFIX = "AKIASAND"  # with an account id, the 20 characters of a real key


def access_key_for(account: str) -> str:
    return _KEY_PREFIX + account


class Region:
    """Gives the stand-ins clients for one account's region in moto. The clients block."""

    def __init__(self, url: str, account: str, name: str) -> None:
        self._url, self._account, self._name = url, account, name
        self._clients: dict[str, Any] = {}
        self._session: Any = None
        self._lock = threading.Lock()

    def arn(self, service: str, resource: str) -> str:
        partition = {"cn": "aws-cn", "us-gov": "aws-us-gov"}.get(self._name.rsplit("-", 2)[0], "aws")
        return f"arn:{partition}:{service}:{self._name}:{self._account}:{resource}"

    def client(self, service: str, headers: Mapping[str, str] | None = None) -> Any:
        import boto3  # slow to load, and most worlds never need it

        sent = {"x-moto-account-id": self._account, **(headers or {})}
        with self._lock:
            if (key := f"{service} {sent}") not in self._clients:
                self._session = self._session or boto3.Session(access_key_for(self._account), "sandbox")
                client = self._clients[key] = self._session.client(service, self._name, endpoint_url=self._url)
                client.meta.events.register("before-send", lambda request, **_: request.headers.update(sent))
            return self._clients[key]


class AwsGateway:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._listener = listening_socket()
        self._url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"

    def start(self) -> None:
        """Start moto on a socket that already listens, so that early requests queue while it loads."""
        with self._listener as listener:
            command = [
                sys.executable,
                "-m",
                f"{__package__}.moto_server",
                str(listener.fileno()),
                str(self._layout.run),
            ]
            Processes(self._layout).start("moto", command, pass_fds=[listener.fileno()])

    def region(self, account: str, name: str) -> Region:
        return Region(self._url, account, name)

    async def handle(self, request: web.BaseRequest) -> web.StreamResponse:
        # moto itself knows the account of every key that it issued, for users and assumed roles.
        ours = re.search(rf"{_KEY_PREFIX}(\d{{12}})", request.headers.get("Authorization") or request.query_string)
        account = {"x-moto-account-id": ours[1]} if ours else {}
        async with loopback_session(aiohttp.TCPConnector()) as session:  # moto keeps no connection open anyway
            return await relay(request, session, self._url + request.raw_path, account)
