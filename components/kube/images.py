"""Finds chart values that choose the version of a chart's program.

Every version guard checks the chart's version, so a value that picks another image would pass them all.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ..errors import Problem


@dataclass(frozen=True)
class _Images:
    """Patterns for dotted paths. Helper images, such as a hook's shell, are left to the user."""

    version_setting: str
    tags: str
    """Values that contain a tag or a digest, or that switch to an image with a tag of its own."""
    names: str
    """Values that contain an image's name. A mirror's name is allowed, as long as no tag follows it."""
    same_version: bool = False
    """Whether the chart's version is also that of its program."""


_CERT_MANAGER = r"((webhook|cainjector|acmesolver|startupapicheck)\.)?image"
_TRAEFIK_STORES = r"(oci_meta|global\.azure)"
# Early flux2 charts spelled these in lower case.
_FLUX_CONTROLLERS = r"(\w+[Cc]ontroller|sourceWatcher)"

_CHARTS = {
    "rancher": _Images(
        "versions.rancher", r"rancherImageTag|image\.tag", r"rancherImage|image\.repository", same_version=True
    ),
    "cert-manager": _Images(
        "versions.certManager",
        rf"{_CERT_MANAGER}\.(tag|digest)",
        rf"{_CERT_MANAGER}\.(repository|name)",
        same_version=True,
    ),
    "traefik": _Images(
        "versions.traefik",
        rf"image\.(tag|digest)|{_TRAEFIK_STORES}\.(enabled|images\.\w+\.tag)",
        r"image\.(repository|name)",
    ),
    "ingress-nginx": _Images(
        "versions.ingressNginx",
        r"controller\.image\.(tag|digest|digestChroot)",
        r"controller\.image\.(repository|image)",
    ),
    "rancher-backup": _Images("versions.rancherBackup", r"image\.tag", r"image\.repository"),
    "flux2": _Images("versions.flux", rf"{_FLUX_CONTROLLERS}\.tag", rf"{_FLUX_CONTROLLERS}\.image"),
    "flux": _Images("versions.flux", r"(image|helmOperator)\.tag", r"(image|helmOperator)\.repository"),
    "helm-operator": _Images("versions.helmOperator", r"image\.tag", r"image\.repository"),
}


def version_problems(chart: str, values: Mapping[str, Any], setting: str, version: str | None = None) -> list[Problem]:
    """Return a problem for each value that chooses the version of the chart's program. `setting` names `values`.

    A tag for the chart's own `version` passes, such as that of a hotfix. So does an empty digest, which a mirror needs.
    """
    images = _CHARTS.get(chart)
    if images is None:
        return []
    reason = f"chooses the image's version, which {images.version_setting} must decide: the version guards check that."
    problems = []
    for path, value in _leaves(values):
        if re.fullmatch(images.tags, path) and value not in (None, "", False):
            if not (images.same_version and version and _is_tag_of(version, value)):
                problems.append(Problem(f"{setting}.{path}", f"{reason} Remove it, and set {images.version_setting}."))
        elif re.fullmatch(images.names, path) and isinstance(value, str) and re.search(r"@|:[^/]*$", value):
            problems.append(Problem(f"{setting}.{path}", f"{reason} Give the image's name without a tag or digest."))
    return problems


def secret_version_problems(chart: str, values: Mapping[str, Any], setting: str) -> list[Problem]:
    """Do the same for secret values, where no tag passes: the release cannot compare a secret with its version."""
    images = _CHARTS.get(chart)
    problems = {problem.setting: problem for problem in version_problems(chart, values, setting)}
    for path, _ in _leaves(values):
        if images and re.fullmatch(images.tags, path):
            name = f"{setting}.{path}"
            problems.setdefault(name, Problem(name, "concerns the image's version, which is no secret. Use values."))
    return list(problems.values())


def _is_tag_of(version: str, tag: Any) -> bool:
    """Return whether `tag` names `version`. One with a digest does not, because the digest would override it."""
    return bool(re.fullmatch(rf"v?{re.escape(version.removeprefix('v'))}(-[\w.-]+)?", str(tag)))


def _leaves(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        if isinstance(value, Mapping):
            yield from _leaves(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value
