"""What a Flux follows: its repository, branch and path, each in one spelling."""

import posixpath
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from ..kube.values import lookup

# Flux prefers any of these to a branch. Moving one on is how such a cluster takes a release, so only the kind counts.
_PINS = ("commit", "name", "semver", "tag")


def followed(values: Mapping[str, Any], url: str = "", branch: str = "", path: str = "") -> dict[str, str]:
    """`values` are those of the flux2-sync chart or of the flux chart, and win over the other arguments."""

    def chosen(second: str, first: str, otherwise: str) -> str:
        return str(lookup(values, second, lookup(values, first, otherwise)))

    # SSH and HTTPS reach the same repository.
    address = urlsplit(chosen("gitRepository.spec.url", "git.url", url))
    pin = next((f"a {pin}" for pin in _PINS if lookup(values, f"gitRepository.spec.ref.{pin}")), None)
    folders = chosen("kustomization.spec.path", "git.path", path).split(",")
    return {
        "url": f"{address.hostname or ''}/{address.path.strip('/').removesuffix('.git')}",
        "branch": pin or chosen("gitRepository.spec.ref.branch", "git.branch", branch),
        "path": ",".join(sorted(posixpath.normpath(folder.strip().strip("/")) for folder in folders)),
    }
