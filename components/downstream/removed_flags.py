"""Finds flags that Kubernetes has removed and guides still recommend. A component does not start with one."""

from collections.abc import Iterator

from pydantic.alias_generators import to_camel

from ..errors import Problem
from ..settings import release_of
from .options import ExtraArgs

# For each program, the minor version that removed each flag.
_REMOVED = {
    "api_server": {"insecure-port": 24, "insecure-bind-address": 24, "cloud-provider": 33, "cloud-config": 33},
    "controller_manager": {"address": 24, "port": 24, "pod-eviction-timeout": 27},
    "scheduler": {"address": 24, "port": 24},
    "kubelet": {
        "network-plugin": 24,
        "container-runtime": 27,
        "keep-terminated-pod-volumes": 31,
        "cloud-config": 34,
        "pod-infra-container-image": 35,
    },
}


def flag_problems(extra: ExtraArgs, kubernetes_version: str, setting: str) -> Iterator[Problem]:
    for program, removed in _REMOVED.items():
        for flag in getattr(extra, program):
            if flag in removed and release_of(kubernetes_version) >= (1, removed[flag]):
                yield Problem(
                    f"{setting}.{to_camel(program)}.{flag}",
                    f"Kubernetes 1.{removed[flag]} removed this flag, and on {kubernetes_version} the program would "
                    "not start with it. Remove it.",
                )
