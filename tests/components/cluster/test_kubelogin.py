import json

import pytest
from ruamel.yaml import YAML

from ranchstack.components.cluster.aks.kubelogin import runner_problems, usable_kubeconfig
from ranchstack.components.cluster.aks.settings import AksEntra
from ranchstack.components.cluster.kubeconfigs import current_user, with_user

SERVER = {"server": "https://api.example.com:443", "certificate-authority-data": "Q0E="}
SECRET = {"ARM_CLIENT_ID": "id", "ARM_CLIENT_SECRET": "secret"}
WITHOUT_ACCOUNTS = AksEntra(local_accounts=False)


def kubeconfig(user):
    return json.dumps(
        {
            "clusters": [{"name": "other", "cluster": {"server": "x"}}, {"name": "aks", "cluster": SERVER}],
            "users": [{"name": "me", "user": user}],
            "contexts": [{"name": "here", "context": {"cluster": "aks", "user": "me"}}],
            "current-context": "here",
        }
    )


ASKED = "get-token --environment AzureChinaCloud --server-id aks --client-id cli --tenant-id ours --login devicecode"
INTERACTIVE = kubeconfig({"exec": {"command": "kubelogin", "args": ASKED.split()}})
CERTIFICATE = kubeconfig({"client-key-data": "c2VjcmV0"})


def test_with_local_accounts_the_admin_kubeconfig_is_used():
    assert usable_kubeconfig(AksEntra(), user=INTERACTIVE, admin=CERTIFICATE) == CERTIFICATE


def test_without_them_kubelogin_asks_nobody():
    result = usable_kubeconfig(AksEntra(local_accounts=False, login="msi"), user=INTERACTIVE, admin=CERTIFICATE)
    assert " ".join(current_user(result)["exec"]["args"]) == (
        "get-token --login msi --use-azurerm-env-vars --environment AzureChinaCloud --server-id aks --tenant-id ours"
    )


def test_the_preview_of_a_change_uses_what_the_cluster_still_accepts():
    assert usable_kubeconfig(AksEntra(), user=CERTIFICATE, admin="") == CERTIFICATE
    assert "devicecode" not in usable_kubeconfig(AksEntra(), user=INTERACTIVE, admin="")


def test_another_user_gets_the_current_cluster_and_none_of_the_credentials():
    result = with_user(CERTIFICATE, "ci", {"token": "t"})
    assert YAML(typ="safe").load(result)["clusters"] == [{"name": "aks", "cluster": SERVER}]
    assert "c2VjcmV0" not in result


def test_a_broken_kubeconfig_is_not_quoted():
    with pytest.raises(ValueError, match="no current cluster") as error:
        with_user("token: [canary", "ci", {})
    assert "canary" not in str(error.value)


def test_a_missing_kubelogin_comes_with_install_instructions(tmp_path):
    (problem,) = runner_problems(WITHOUT_ACCOUNTS, {"PATH": str(tmp_path), **SECRET})
    assert "az aks install-cli" in problem.message
    assert list(runner_problems(AksEntra(), {"PATH": str(tmp_path)})) == []


@pytest.mark.parametrize(
    ("environ", "missing"),
    [
        (SECRET, []),
        ({"ARM_CLIENT_ID": "id"}, ["ARM_CLIENT_SECRET"]),
        ({"AAD_LOGIN_METHOD": "azurecli"}, []),
        ({"AAD_LOGIN_METHOD": "workloadidentity", **SECRET}, ["AZURE_FEDERATED_TOKEN_FILE"]),
    ],
)
def test_the_credentials_must_fit_the_login_method(tmp_path, environ, missing):
    (tmp_path / "kubelogin").touch(mode=0o755)
    found = runner_problems(WITHOUT_ACCOUNTS, {"PATH": str(tmp_path), **environ})
    assert [problem.message.partition(" needs ")[2].split()[0] for problem in found] == missing
