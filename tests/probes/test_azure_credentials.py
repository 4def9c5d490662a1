"""Tests the choice of credential by what reaches Entra ID. `responses` answers every request of the SDK."""

import base64
import json
import os
import re
import shutil
from urllib.parse import parse_qsl

import httpx
import pytest
import responses
import trustme
from azure.identity import AzureCliCredential, AzurePipelinesCredential, ManagedIdentityCredential
from cryptography import x509
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.serialization import pkcs12

from ranchstack.probes.azure_credentials import credential
from ranchstack.probes.key_vault import VaultRefusal, open_vault

PRINCIPAL = {"ARM_TENANT_ID": "ours", "ARM_CLIENT_ID": "deployer"}
GITHUB = {"ACTIONS_ID_TOKEN_REQUEST_URL": "https://127.0.0.1/token?job=1", "ACTIONS_ID_TOKEN_REQUEST_TOKEN": "job"}


@pytest.fixture
def shell(monkeypatch, tmp_path):
    """Return a function that sets variables, in a shell that has no others of Azure's and no Azure CLI."""
    for name in list(os.environ):
        if name.startswith(("ARM_", "AZURE_", "ACTIONS_", "SYSTEM_", "MSAL_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.chdir(tmp_path)

    def export(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)

    return export


class Azure:
    def __init__(self, mock):
        self.mock = mock
        self.sign_ins, self.token_status, self.vault_status = [], 200, 200
        mock.add_callback("GET", re.compile(r"https://login\..*/openid-configuration"), self._discovery)
        mock.add_callback("POST", re.compile(r"https://login\..*/token"), self._token)
        mock.add_callback("GET", re.compile(r"https://team\.vault\."), self._secret, content_type="application/json")

    def _discovery(self, request):
        base = request.url.partition("/v2.0/")[0]
        endpoints = {"authorization_endpoint": f"{base}/oauth2/v2.0/authorize", "issuer": f"{base}/v2.0"}
        return 200, {}, json.dumps(endpoints | {"token_endpoint": f"{base}/oauth2/v2.0/token"})

    def _token(self, request):
        self.sign_ins.append({"url": request.url.partition("?")[0], **dict(parse_qsl(request.body))})
        granted = {"access_token": "granted", "expires_in": 3600, "token_type": "Bearer"}
        refused = {"error": "invalid_client", "error_description": "AADSTS7000215: wrong secret"}
        body = granted if self.token_status == 200 else refused
        return self.token_status, {"Content-Type": "application/json"}, json.dumps(body)

    def _secret(self, request):
        url = httpx.URL(request.url)
        if request.headers.get("Authorization") != "Bearer granted":
            resource = url.host.removeprefix("team.")
            challenge = f'Bearer authorization="https://login.example/theirs", resource="https://{resource}"'
            return 401, {"WWW-Authenticate": challenge}, ""
        if self.vault_status != 200:
            return self.vault_status, {}, json.dumps({"error": {"code": "Forbidden", "message": "no role"}})
        return 200, {}, json.dumps({"id": f"https://{url.host}/secrets/token/1", "value": "kept"})


@pytest.fixture
def azure():
    with responses.RequestsMock(assert_all_requests_are_fired=False) as mock:
        yield Azure(mock)


def read(tenant=None):
    with open_vault("team", tenant, "of-the-vault") as vault:
        return vault.value_of("token")


@pytest.mark.parametrize(
    ("variables", "field", "value"),
    [
        ({"ARM_CLIENT_SECRET": "secret", "ARM_OIDC_TOKEN": "jwt"}, "client_secret", "secret"),
        ({"ARM_CLIENT_SECRET_FILE_PATH": "file"}, "client_secret", "from-file"),
        ({"ARM_OIDC_TOKEN": "jwt"}, "client_assertion", "jwt"),
        ({"ARM_OIDC_TOKEN_FILE_PATH": "file"}, "client_assertion", "from-file"),
    ],
)
def test_a_service_principal_signs_in_with_the_providers_variables(shell, azure, tmp_path, variables, field, value):
    (tmp_path / "file").write_text("from-file\n")
    shell(**PRINCIPAL, **variables, AZURE_CLIENT_ID="other", AZURE_CLIENT_SECRET="other", AZURE_TENANT_ID="other")
    assert read() == "kept"
    [sign_in] = azure.sign_ins
    assert (sign_in["client_id"], sign_in[field]) == ("deployer", value)
    assert sign_in["url"] == "https://login.microsoftonline.com/ours/oauth2/v2.0/token"


@pytest.mark.parametrize("variable", ["ARM_CLIENT_CERTIFICATE", "ARM_CLIENT_CERTIFICATE_PATH"])
def test_a_certificate_comes_before_a_secret(shell, azure, tmp_path, variable):
    issued = trustme.CA(key_type=trustme.KeyType.RSA)
    key = serialization.load_pem_private_key(issued.private_key_pem.bytes(), None)
    certificate = x509.load_pem_x509_certificate(issued.cert_pem.bytes())
    encryption = serialization.BestAvailableEncryption(b"password")
    bundle = pkcs12.serialize_key_and_certificates(None, key, certificate, None, encryption)
    (tmp_path / "client.pfx").write_bytes(bundle)
    given = "client.pfx" if variable.endswith("PATH") else base64.b64encode(bundle).decode()
    shell(**PRINCIPAL, **{variable: given}, ARM_CLIENT_CERTIFICATE_PASSWORD="password", ARM_CLIENT_SECRET="secret")
    assert read() == "kept"
    [sign_in] = azure.sign_ins
    assert "client_secret" not in sign_in
    assert json.loads(base64.urlsafe_b64decode(sign_in["client_assertion"].split(".")[1] + "=="))["iss"] == "deployer"


def test_githubs_token_is_requested_only_with_oidc_on(shell, azure, monkeypatch):
    def github(_, request):
        assert dict(request.url.params) == {"job": "1", "audience": "api://AzureADTokenExchange"}
        assert request.headers["Authorization"] == "Bearer job"
        return httpx.Response(200, json={"value": "from-github"})

    monkeypatch.setattr(httpx.HTTPTransport, "handle_request", github)
    shell(**PRINCIPAL, **GITHUB, ARM_USE_CLI="false")
    with pytest.raises(RuntimeError, match="no Azure credentials"):
        read()
    shell(ARM_USE_OIDC="true")
    assert read() == "kept"
    assert azure.sign_ins[0]["client_assertion"] == "from-github"


def test_the_federated_token_file_needs_aks_workload_identity(shell, tmp_path):
    (tmp_path / "file").write_text("from-file")
    shell(**PRINCIPAL, AZURE_FEDERATED_TOKEN_FILE="file")
    assert isinstance(credential(None, "of-the-vault"), AzureCliCredential)


def test_azure_pipelines_is_asked_at_the_providers_url(shell, azure):
    azure.mock.post("https://127.0.0.1/chosen", json={"oidcToken": "from-pipelines"})
    shell(**PRINCIPAL, ARM_USE_OIDC="true", ARM_ADO_PIPELINE_SERVICE_CONNECTION_ID="connection")
    shell(SYSTEM_OIDCREQUESTURI="https://127.0.0.1/other", SYSTEM_ACCESSTOKEN="job")
    shell(ARM_OIDC_REQUEST_URL="https://127.0.0.1/chosen")
    assert read() == "kept"
    assert azure.sign_ins[0]["client_assertion"] == "from-pipelines"


def test_a_service_connection_selects_azure_pipelines(shell):
    shell(**PRINCIPAL, ARM_USE_OIDC="true", ARM_ADO_PIPELINE_SERVICE_CONNECTION_ID="connection")
    shell(SYSTEM_OIDCREQUESTURI="https://127.0.0.1/token", SYSTEM_ACCESSTOKEN="job")
    assert isinstance(credential(None, "of-the-vault"), AzurePipelinesCredential)


def test_aks_workload_identity_uses_the_injected_variables(shell, azure, tmp_path):
    (tmp_path / "file").write_text("from-file")
    shell(ARM_USE_AKS_WORKLOAD_IDENTITY="true", AZURE_FEDERATED_TOKEN_FILE="file")
    shell(AZURE_CLIENT_ID="pod", AZURE_TENANT_ID="ours")
    assert read() == "kept"
    assert azure.sign_ins[0]["client_id"] == "pod"


def test_a_managed_identity_is_used_only_when_asked_for(shell):
    assert not isinstance(credential(None, "of-the-vault"), ManagedIdentityCredential)
    shell(ARM_USE_MSI="true")
    assert isinstance(credential(None, "of-the-vault"), ManagedIdentityCredential)


def test_the_azure_cli_is_the_last_choice_and_gets_the_vaults_subscription(shell, azure, tmp_path):
    token = json.dumps({"accessToken": "granted", "expires_on": 4102444800})
    (tmp_path / "az").write_text(f"#!/bin/sh\necho \"$*\" >{tmp_path}/arguments\necho '{token}'\n")
    (tmp_path / "az").chmod(0o755)
    assert shutil.which("az") == str(tmp_path / "az")
    shell(ARM_SUBSCRIPTION_ID="other")
    assert read("pinned") == "kept"
    arguments = (tmp_path / "arguments").read_text()
    assert "--subscription of-the-vault" in arguments
    assert "--tenant" not in arguments


def test_the_pinned_tenant_and_the_cloud_decide_where_to_sign_in(shell, azure):
    shell(**PRINCIPAL, ARM_CLIENT_SECRET="secret", ARM_ENVIRONMENT="usgovernment")
    assert read("pinned") == "kept"
    [sign_in] = azure.sign_ins
    assert sign_in["url"] == "https://login.microsoftonline.us/pinned/oauth2/v2.0/token"
    assert sign_in["scope"] == "https://vault.usgovcloudapi.net/.default"


def test_an_unknown_cloud_is_refused(shell, azure):
    shell(**PRINCIPAL, ARM_CLIENT_SECRET="secret", ARM_ENVIRONMENT="mars")
    with pytest.raises(RuntimeError, match="Set ARM_ENVIRONMENT"):
        read()


def test_a_failed_sign_in_differs_from_a_missing_role(shell, azure):
    shell(**PRINCIPAL, ARM_CLIENT_SECRET="secret")
    azure.token_status = 401
    with pytest.raises(RuntimeError, match=r"sign-in .* failed: .*AADSTS7000215.*az login"):
        read()
    azure.token_status, azure.vault_status = 200, 403
    with pytest.raises(VaultRefusal, match=r"team\.vault\.azure\.net answers 403: .*no role.*Key Vault Secrets User"):
        read()
