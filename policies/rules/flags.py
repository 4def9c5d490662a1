"""Finds Kubernetes flags that turn off a protection. RKE2 and RKE1 let these override their own defaults."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from ..record import UNKNOWN, Record, listed

# By its name under extraArgs: its key in RKE2's config, and its service in RKE1's.
_PROGRAMS = {
    "apiServer": ("kube-apiserver-arg", "kubeApi"),
    "kubelet": ("kubelet-arg", "kubelet"),
    "controllerManager": ("kube-controller-manager-arg", "kubeController"),
    "scheduler": ("kube-scheduler-arg", "scheduler"),
}
_LISTS_WITH_DEFAULTS = ("authorization-mode", "enable-admission-plugins")
_AUTHORIZING_PLUGINS = {"NodeRestriction", "CertificateApproval", "CertificateSigning", "CertificateSubjectRestriction"}


@dataclass(frozen=True)
class Unsafe:
    program: str
    flag: str
    when: Callable[[str], bool]
    harm: str


def _items(value: str) -> set[str]:
    return {item.strip(' "') for item in value.split(",")}


def _is_on(value: str) -> bool:
    return value.lower() not in ("false", "f", "0")


def _is_off(value: str) -> bool:
    return not _is_on(value)


def _is_empty(value: str) -> bool:
    return value in ("", "/dev/null")


def _has_no_rbac(value: str) -> bool:
    """Any one of the modes may allow a request."""
    return "RBAC" not in _items(value) or bool(_items(value) & {"AlwaysAllow", "ABAC"})


def _has_every_path(value: str) -> bool:
    return bool(_items(value) & {"*", "/*"})


ACCESS_CONTROL = (
    Unsafe("apiServer", "anonymous-auth", _is_on, "lets in requests with no credentials"),
    Unsafe("apiServer", "authorization-mode", _has_no_rbac, "lets requests past RBAC"),
    Unsafe("apiServer", "service-account-lookup", _is_off, "keeps deleted service account tokens working"),
    Unsafe("apiServer", "requestheader-allowed-names", _is_empty, "lets any client of the proxy's CA be any user"),
    Unsafe(
        "apiServer",
        "enable-admission-plugins",
        lambda value: "NodeRestriction" not in _items(value),
        "drops NodeRestriction from the default list, so that one node can change the others",
    ),
    Unsafe(
        "apiServer",
        "disable-admission-plugins",
        lambda value: bool(_items(value) & _AUTHORIZING_PLUGINS),
        "lets nodes or certificate requests past their authorization",
    ),
    Unsafe("kubelet", "anonymous-auth", _is_on, "lets in requests with no credentials"),
    Unsafe("kubelet", "authorization-mode", lambda value: value != "Webhook", "lets any caller run commands in pods"),
    Unsafe("kubelet", "read-only-port", lambda value: value != "0", "shows every pod to callers with no credentials"),
    Unsafe("controllerManager", "use-service-account-credentials", _is_off, "gives all controllers one identity"),
    Unsafe("controllerManager", "authorization-always-allow-paths", _has_every_path, "authorizes every request"),
    Unsafe("scheduler", "authorization-always-allow-paths", _has_every_path, "authorizes every request"),
)
AUDIT = (
    Unsafe("apiServer", "audit-policy-file", _is_empty, "records nothing"),
    Unsafe("apiServer", "audit-log-path", _is_empty, "throws the audit log away"),
)
ENCRYPTION = (Unsafe("apiServer", "encryption-provider-config", _is_empty, "stores Secrets in plain text"),)


def violations(cluster: Record, unsafe: tuple[Unsafe, ...]) -> Iterator[str]:
    for program, flag, value in _flags(cluster):
        # Kubernetes reads an underscore as a hyphen. RKE2 reads a closing + or - as "add to my own value".
        name, adds = flag.replace("_", "-").strip("+-"), flag.endswith(("+", "-"))
        meant = f"{value},RBAC,NodeRestriction" if adds and name in _LISTS_WITH_DEFAULTS else value
        for one in unsafe:
            if (one.program, one.flag) == (program, name) and UNKNOWN not in value and one.when(meant):
                yield f"the {program} flag `{flag}={value}` {one.harm}. Correct it, or remove it for the default."


def rke2_configs(cluster: Record) -> list[str]:
    selected = listed(cluster.input("rkeConfig.machineSelectorConfigs"))
    texts = [
        cluster.input("rkeConfig.machineGlobalConfig"),
        *(one if one == UNKNOWN else one.get("config") for one in selected),
    ]
    return list(filter(None, texts))


def _flags(cluster: Record) -> Iterator[tuple[str, str, str]]:
    """Yield the program, the flag and its value."""
    configs = list(map(_parsed, rke2_configs(cluster)))
    for program, (key, service) in _PROGRAMS.items():
        for argument in (argument for config in configs for argument in listed(config.get(key))):
            flag, has_value, value = str(argument).partition("=")
            yield program, flag, value.strip() if has_value else "true"
        if isinstance(extra := cluster.input(f"rkeConfig.services.{service}.extraArgs"), Mapping):
            yield from ((program, flag, str(value).strip()) for flag, value in extra.items())
    if isinstance(path := cluster.input("rkeConfig.services.kubeApi.auditLog.configuration.path"), str) and path:
        yield "apiServer", "audit-log-path", path


def _parsed(text: str) -> Mapping[str, Any]:
    if "-arg" in text:  # few have any, and YAML is slow to parse
        with suppress(YAMLError):  # Rancher refuses that itself
            return config if isinstance(config := YAML(typ="safe").load(text), Mapping) else {}
    return {}
