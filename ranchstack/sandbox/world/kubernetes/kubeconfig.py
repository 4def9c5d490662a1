"""Writes kubeconfigs."""

import io
from collections.abc import Mapping
from dataclasses import dataclass

from ruamel.yaml import YAML

from ..documents import to_base64


@dataclass(frozen=True, kw_only=True)
class Access:
    server: str
    ca: str
    """The CA is empty where the system's trust store is enough."""
    token: str


def kubeconfig(contexts: Mapping[str, Access]) -> str:
    """Return a kubeconfig whose first context is the current one."""
    document = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": name, "cluster": _cluster(access)} for name, access in contexts.items()],
        "users": [{"name": name, "user": {"token": access.token}} for name, access in contexts.items()],
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}} for name in contexts],
        "current-context": next(iter(contexts), ""),
    }
    yaml, text = YAML(), io.StringIO()
    yaml.width = 1_000_000
    yaml.dump(document, text)
    return text.getvalue()


def _cluster(access: Access) -> dict[str, str]:
    return {"server": access.server, **({"certificate-authority-data": to_base64(access.ca)} if access.ca else {})}
