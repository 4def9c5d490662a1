"""Creates Kubernetes clients that trust the same servers as kubectl."""

from typing import Any

from lightkube import AsyncClient
from lightkube.config import client_adapter
from lightkube.config.kubeconfig import SingleConfig
from lightkube.core.generic_client import GenericAsyncClient

from ..trust import like_go
from .config import current_context


class Connection(client_adapter.ConnectionParams):
    """These are lightkube's connection parameters, with our verification."""

    def httpx_params(self, config: SingleConfig) -> dict[str, Any]:
        parameters = super().httpx_params(config)
        return {**parameters, "verify": like_go(parameters["verify"])}


class Client(AsyncClient):
    def __init__(self, kubeconfig: str) -> None:
        # lightkube takes no TLS context, and a transport of our own would ignore the proxy variables.
        # Its own constructor would load the CAs once more, for a client that this one replaces.
        self._client = GenericAsyncClient(Connection(), current_context(kubeconfig), lazy=True)
