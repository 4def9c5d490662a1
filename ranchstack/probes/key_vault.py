"""Reads an Azure key vault as the identity that the Azure provider uses. The SDK is slow to load: import it late."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import httpx
import requests
from azure.core.credentials import AccessToken, TokenCredential
from azure.core.exceptions import AzureError, HttpResponseError
from azure.core.pipeline.transport import RequestsTransport
from azure.keyvault.secrets import SecretClient, SecretProperties
from requests.adapters import HTTPAdapter

from ranchstack.components.trust import like_go

from .azure_credentials import SIGN_IN_FIX, TIMEOUT_SECONDS, cloud, credential

_API_VERSION = "7.4"  # the national clouds get the SDK's default version late
_RETRIES = 4


class VaultRefusal(Exception):
    """The vault answered a request with an error."""


@dataclass(frozen=True)
class Vault:
    host: str
    client: SecretClient

    def secrets(self) -> Iterator[SecretProperties]:
        """Yield every secret's name, tags and times, without its value."""
        with self._translated_errors():
            yield from self.client.list_properties_of_secrets()

    def value_of(self, name: str) -> str:
        with self._translated_errors():
            return str(self.client.get_secret(name).value)

    @contextmanager
    def _translated_errors(self) -> Iterator[None]:
        try:
            yield
        except HttpResponseError as error:
            reason = " ".join(str(error.message).split())[:300]
            fix = "You need a role such as Key Vault Secrets User, and an address that the vault's firewall allows."
            raise VaultRefusal(f"{self.host} answers {error.status_code}: {reason} {fix}") from None
        except AzureError as error:
            raise RuntimeError(f"{self.host} does not answer: {error}") from None


@contextmanager
def open_vault(name: str, tenant: str | None, subscription: str) -> Iterator[Vault]:
    host = f"{name}.{cloud().vault_domain}"
    with requests.Session() as session:
        session.mount("https://", _TrustLikeGo())
        transport = RequestsTransport(
            session=session, session_owner=False, connection_timeout=TIMEOUT_SECONDS, read_timeout=TIMEOUT_SECONDS
        )
        options: dict[str, Any] = {"transport": transport, "retry_total": _RETRIES}
        sign_in = _SignIn(credential(tenant, subscription, **options))
        yield Vault(host, SecretClient(f"https://{host}", sign_in, api_version=_API_VERSION, **options))


@dataclass(frozen=True)
class _SignIn:
    """Gets tokens in the credential's own tenant, as the provider does, whichever one the vault's challenge names."""

    credential: TokenCredential

    def get_token(self, *scopes: str, tenant_id: str | None = None, **options: Any) -> AccessToken:
        try:
            return self.credential.get_token(*scopes, **options)
        except (AzureError, httpx.HTTPError) as error:
            reason = " ".join(str(error).split())[:400]
            raise RuntimeError(f"The Azure sign-in for the key vault failed: {reason} {SIGN_IN_FIX}") from None


class _TrustLikeGo(HTTPAdapter):
    """Trusts the CAs in SSL_CERT_FILE and SSL_CERT_DIR, as the provider does. requests reads neither variable."""

    def __init__(self) -> None:
        super().__init__()
        self._trust = like_go(httpx.create_ssl_context())

    def build_connection_pool_key_attributes(self, request: Any, verify: Any, cert: Any = None) -> Any:
        host, pool = super().build_connection_pool_key_attributes(request, verify, cert)
        return host, {**pool, "ssl_context": self._trust}
