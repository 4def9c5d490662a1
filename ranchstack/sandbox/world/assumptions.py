"""Reads what an environment's settings assume to exist. It skips malformed parts, which the program reports."""

import re
from dataclasses import dataclass, field
from typing import Any

_GUID = r"[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
_VERSION = r"v?\d+\.\d+(\.\d+)?([-+][0-9A-Za-z.+-]+)?"


@dataclass(frozen=True, kw_only=True)
class Assumptions:
    aws_account: str = "123456789012"
    aws_region: str = "us-east-1"
    azure_subscription: str = "00000000-0000-4000-8000-000000000001"
    azure_tenant: str = "00000000-0000-4000-8000-000000000002"
    versions: dict[str, str] = field(default_factory=dict)
    """Maps each setting's name to its version, without a leading `v`."""
    rancher_host: str = ""
    """This is the host of the Rancher to install, or of the existing one."""
    user_ids: tuple[str, ...] = ()
    usernames: tuple[str, ...] = ()
    known_hosts: str = ""
    settings: dict[str, Any] = field(default_factory=dict, compare=False)
    """These are the settings as written, for values that only one stand-in reads."""


def read_assumptions(settings: Any) -> Assumptions:
    usual = Assumptions()
    groups = [
        _mapping(settings, "rancher", "globalBindings"),
        *(_mapping(cluster, "bindings") for cluster in _mapping(settings, "downstream").values()),
        *(_mapping(project, "members") for project in _mapping(settings, "projects").values()),
    ]
    bindings = [binding for group in groups for binding in group.values()]
    versions = {name: _text(settings, "versions", name, shape=_VERSION) for name in _mapping(settings, "versions")}
    return Assumptions(
        aws_account=_text(settings, "aws", "accountId", shape=r"[0-9]{12}") or usual.aws_account,
        aws_region=_text(settings, "backups", "region", shape=r"[a-z]+(-[a-z]+)+-\d") or usual.aws_region,
        azure_subscription=_text(settings, "azure", "subscriptionId", shape=_GUID) or usual.azure_subscription,
        azure_tenant=_text(settings, "azure", "tenantId", shape=_GUID) or usual.azure_tenant,
        versions={name: version.removeprefix("v") for name, version in versions.items() if version},
        rancher_host=_text(settings, "rancher", "hostname").lower() or existing_rancher_host(settings),
        user_ids=tuple(filter(None, (_text(binding, "userId") for binding in bindings))),
        usernames=tuple(filter(None, (_text(binding, "username") for binding in bindings))),
        known_hosts="\n".join(_text(target, "flux", "knownHosts") for target in _mapping(settings, "gitops").values()),
        settings=_mapping(settings),
    )


def existing_rancher_host(settings: Any) -> str:
    url = re.match(r"https://([a-z0-9]([a-z0-9.-]*[a-z0-9])?)", _text(settings, "rancher", "url").strip().lower())
    return url[1] if url else ""


def _mapping(value: Any, *path: str) -> dict[str, Any]:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def _text(value: Any, *path: str, shape: str = r"(?s).*") -> str:
    found = _mapping(value, *path[:-1]).get(path[-1])
    return str(found) if isinstance(found, str | int) and re.fullmatch(shape, str(found)) else ""
