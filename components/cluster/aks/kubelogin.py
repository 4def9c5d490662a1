"""Builds the kubeconfig of a cluster with Entra ID, and checks that this machine can use it."""

import os
import shutil
from collections.abc import Iterator, Mapping

from ...errors import Problem
from ..kubeconfigs import current_user, with_user
from .settings import AksEntra

_INSTALL = "Install Azure's kubelogin with `az aks install-cli` or `brew install Azure/kubelogin/kubelogin`."
# Each login method needs one variable from each of its groups.
_VARIABLES = {
    "spn": [["ARM_CLIENT_ID"], ["ARM_CLIENT_SECRET", "ARM_CLIENT_CERTIFICATE_PATH"]],
    "workloadidentity": [
        ["ARM_CLIENT_ID", "AZURE_CLIENT_ID"],
        ["AZURE_FEDERATED_TOKEN_FILE", "ACTIONS_ID_TOKEN_REQUEST_TOKEN"],
    ],
}


def usable_kubeconfig(entra: AksEntra, *, user: str, admin: str | None) -> str:
    """Choose between Azure's `user` and `admin` kubeconfigs. A preview that changes `entra` still sees the old ones."""
    if entra.local_accounts and admin:
        return admin
    plugin = current_user(user).get("exec")
    if plugin is None:
        return user
    # Azure's own arguments wait for a person to type a device code. These name no credential, so none is stored.
    given = dict(zip(plugin["args"], plugin["args"][1:], strict=False))
    kept = [
        word
        for flag in ("--environment", "--server-id", "--tenant-id")
        if flag in given
        for word in (flag, given[flag])
    ]
    unattended = {
        "apiVersion": "client.authentication.k8s.io/v1beta1",
        "command": "kubelogin",
        "args": ["get-token", "--login", entra.login, "--use-azurerm-env-vars", *kept],
        "installHint": _INSTALL,
    }
    return with_user(user, "entra", {"exec": unattended})


def runner_problems(entra: AksEntra | None, environ: Mapping[str, str] = os.environ) -> Iterator[Problem]:
    """Yield whatever would stop this machine from signing in to the cluster once it exists."""
    if entra is None or entra.local_accounts:
        return
    if shutil.which("kubelogin", path=environ.get("PATH")) is None:
        yield Problem("cluster.entra.localAccounts", f"is false, and kubelogin is not on the PATH. {_INSTALL}")
    login = environ.get("AAD_LOGIN_METHOD", entra.login)
    for names in _VARIABLES.get(login, []):
        if not any(environ.get(name) for name in names):
            yield Problem(
                "cluster.entra.login",
                f"signing in by {login} needs {' or '.join(names)} in the environment. Set it, or choose the method "
                "that fits your credentials: after `az login`, export AAD_LOGIN_METHOD=azurecli.",
            )
