"""Creates the pull secret for a private image registry."""

import base64
import json

from pulumi import Input, Output, ResourceOptions

from ..errors import Refused
from ..kube import resources
from ..outputs import after
from .settings import PULL_SECRET, RegistrySettings


def require_password(registry: RegistrySettings | None, password: Input[str] | None) -> None:
    if registry and registry.username and password is None:
        raise Refused.because("registry_password", "is required, because the registry has a username.")


def with_pull_secret(
    name: str,
    namespace: Output[str],
    registry: RegistrySettings | None,
    password: Input[str] | None,
    child: ResourceOptions,
) -> Output[str]:
    """Return `namespace`, depending on the pull secret if the registry has a login."""
    if registry is None or registry.username is None or password is None:
        return namespace
    server, username = registry.host.partition("/")[0], registry.username

    def docker_config(password: str) -> str:
        return json.dumps({"auths": {server: {"auth": base64.b64encode(f"{username}:{password}".encode()).decode()}}})

    data = {".dockerconfigjson": Output.secret(password).apply(docker_config)}
    return after(
        namespace, resources.secret(name, PULL_SECRET, namespace, data, child, kind="kubernetes.io/dockerconfigjson")
    )
