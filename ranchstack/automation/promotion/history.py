"""The versions that an environment's stacks have run, and their equivalents in another environment."""

from collections.abc import Iterable, Mapping

from ranchstack.program.versions.table import dotted, minor_of

History = Mapping[str, list[str]]
"""The versions that have run successfully, oldest first, by their names under `versions`."""


def combined(histories: Iterable[History]) -> dict[str, list[str]]:
    """Merge the histories of several stacks. A version counts only if it has run in every stack that uses its name."""
    merged: dict[str, list[str]] = {}
    for history in histories:
        for name, versions in history.items():
            merged[name] = [version for version in merged.get(name, versions) if version in versions]
    return merged


def equivalent(name: str, version: str, like: str, source: History) -> str | None:
    """Return `version` in the format of `like`, or None if it has no equivalent in that format."""
    if not _is_same_chart(name, version, like):
        return None
    if name != "kubernetes" or _is_rke2(version) == _is_rke2(like):
        return version
    # Between AKS and RKE2 only the minor version carries over. An RKE2 release of it must have run somewhere.
    if _is_rke2(version):
        return dotted(minor_of(version))
    releases = [ran.removeprefix("v") for ran in source.get("downstream", []) if minor_of(ran) == minor_of(version)]
    return releases[-1] if releases else None


def has_run(name: str, version: str, source: History) -> bool:
    """Return whether `version`, or its equivalent, has run in the source environment."""

    def matches(ran: str) -> bool:
        exact = name != "kubernetes" or (_is_rke2(ran) == _is_rke2(version) and ran.count(".") == version.count("."))
        return ran == version if exact else minor_of(ran) == minor_of(version)

    comparable = [ran for ran in source.get(name, []) if _is_same_chart(name, ran, version)]
    # A deployed source cannot test what it does not install, so that is not held back.
    return any(map(matches, comparable)) if comparable else bool(source)


def _is_same_chart(name: str, version: str, other: str) -> bool:
    """Flux v1 and Flux 2 share a setting, but have different charts."""
    return name != "flux" or minor_of(version)[0] == minor_of(other)[0]


def _is_rke2(version: str) -> bool:
    return "+" in version
