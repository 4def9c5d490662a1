"""Reading an Azure key vault, signed in from the variables that the Azure provider reads, or else as the Azure CLI."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx
from tenacity import retry, retry_if_result, stop_after_attempt, wait_exponential

from ranchstack.components.trust import like_go

# The hosts of sign-in and of vaults, by ARM_ENVIRONMENT.
_CLOUDS = {
    "public": ("login.microsoftonline.com", "vault.azure.net"),
    "usgovernment": ("login.microsoftonline.us", "vault.usgovcloudapi.net"),
    "china": ("login.chinacloudapi.cn", "vault.azure.cn"),
}
_API = "api-version=7.4"
_SIGN_IN = "Run `az login`, or set ARM_TENANT_ID, ARM_CLIENT_ID and ARM_CLIENT_SECRET."


class VaultRefusal(Exception):
    """The vault answered, but not with what was asked for."""


@dataclass(frozen=True)
class Vault:
    client: httpx.Client

    def secrets(self) -> Iterator[dict[str, Any]]:
        """Without their values."""
        following = f"/secrets?{_API}"
        while following:
            page = self._read(following)
            yield from page["value"]
            following = page.get("nextLink") or ""

    def value_of(self, name: str) -> str:
        return str(self._read(f"/secrets/{name}?{_API}")["value"])

    def _read(self, url: str) -> dict[str, Any]:
        reply = self._get(url)
        if not reply.is_success:
            cure = "It takes a role such as Key Vault Secrets User, and an address that the vault's firewall allows."
            raise VaultRefusal(f"{reply.url.host} answers {reply.status_code}: {reply.text[:300]} {cure}")
        return dict(reply.json())

    @retry(
        retry=retry_if_result(lambda reply: reply.status_code in (429, 503)),
        wait=wait_exponential(),
        stop=stop_after_attempt(5),
        retry_error_callback=lambda state: state.outcome and state.outcome.result(),
    )
    def _get(self, url: str) -> httpx.Response:
        return self.client.get(url)


@contextmanager
def open_vault(name: str, tenant: str | None) -> Iterator[Vault]:
    sign_in, domain = _CLOUDS.get(os.environ.get("ARM_ENVIRONMENT", "").lower(), _CLOUDS["public"])
    try:
        token = _access_token(sign_in, tenant or os.environ.get("ARM_TENANT_ID"), f"https://{domain}")
        headers, trust = {"Authorization": f"Bearer {token}"}, like_go(httpx.create_ssl_context())
        with httpx.Client(base_url=f"https://{name}.{domain}", headers=headers, timeout=30, verify=trust) as client:
            yield Vault(client)
    except httpx.TransportError as error:
        raise RuntimeError(f"{error.request.url.host} does not answer: {error}") from None


def _access_token(sign_in: str, tenant: str | None, resource: str) -> str:
    client, proof = os.environ.get("ARM_CLIENT_ID"), _proof()
    if not (tenant and client and proof):
        return _token_of_the_cli(tenant, resource)
    form = {"grant_type": "client_credentials", "client_id": client, "scope": f"{resource}/.default", **proof}
    trust = like_go(httpx.create_ssl_context())
    reply = httpx.post(f"https://{sign_in}/{tenant}/oauth2/v2.0/token", data=form, timeout=30, verify=trust)
    if not reply.is_success:
        raise RuntimeError(f"Entra ID refuses the client {client}: {reply.text[:300]} {_SIGN_IN}")
    return str(reply.json()["access_token"])


def _proof() -> dict[str, str]:
    if secret := os.environ.get("ARM_CLIENT_SECRET"):
        return {"client_secret": secret}
    file = os.environ.get("ARM_OIDC_TOKEN_FILE_PATH") or os.environ.get("AZURE_FEDERATED_TOKEN_FILE")
    if assertion := os.environ.get("ARM_OIDC_TOKEN") or (file and Path(file).read_text().strip()):
        kind = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"
        return {"client_assertion_type": kind, "client_assertion": assertion}
    return {}


def _token_of_the_cli(tenant: str | None, resource: str) -> str:
    az = shutil.which("az")
    if not az or os.environ.get("ARM_USE_CLI", "").lower() == "false":
        raise RuntimeError(f"There is no Azure sign-in with which to read the key vault. {_SIGN_IN}")
    command = [az, "account", "get-access-token", "--resource", resource, "--query", "accessToken", "--output", "tsv"]
    done = subprocess.run([*command, *(["--tenant", tenant] if tenant else [])], capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"The Azure CLI has no token for the key vault: {done.stderr.strip()} {_SIGN_IN}")
    return done.stdout.strip()
