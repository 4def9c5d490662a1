"""Records which RKE2 releases have the features that we need."""

from collections.abc import Iterator

from ...errors import Problem
from ...settings import release_of
from .settings import IngressController

# These map each minor version to its first patch with the feature. Later minor versions always have it.
_TRAEFIK_AND_S3_SECRET = {28: 12, 29: 7, 30: 3}
_S3_RETENTION = {31: 12, 32: 8, 33: 4}
_FIRST_WITHOUT_NGINX = (1, 37)


def _has(feature: dict[int, int], version: str) -> bool:
    _, minor, patch = release_of(version)
    return patch >= feature[minor] if minor in feature else minor > max(feature)


def has_separate_s3_retention(version: str) -> bool:
    """Return whether S3 has a retention count of its own. Earlier releases have one for both the disk and S3."""
    return _has(_S3_RETENTION, version)


def version_problems(version: str, controller: IngressController) -> Iterator[Problem]:
    if "+rke2r" not in version:
        yield Problem("versions.kubernetes", 'is not an RKE2 version. Give one such as "v1.34.9+rke2r1".')
    elif not _has(_TRAEFIK_AND_S3_SECRET, version):
        yield Problem(
            "versions.kubernetes",
            "is too old: bundled Traefik and snapshot keys in a Secret need RKE2 1.28.12, 1.29.7, 1.30.3 or later.",
        )
    elif controller == "ingress-nginx" and release_of(version) >= _FIRST_WITHOUT_NGINX:
        yield Problem("cluster.ingress.controller", "RKE2 drops ingress-nginx in 1.37. Change to traefik first.")
