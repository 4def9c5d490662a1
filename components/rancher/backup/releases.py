"""Records which release of the rancher-backup charts goes with which Rancher."""

from ...settings import release_of

# A chart's major version in Rancher's own repository is this much above the minor version of its Rancher.
_CHART_OFFSET = 95
# A public release for each minor of Rancher 2.
_KNOWN = {
    8: "103.0.0+up4.0.0",
    9: "104.0.0+up5.0.0",
    10: "105.0.0+up6.0.0",
    11: "106.0.0+up7.0.0",
    12: "107.0.0+up8.0.0",
    13: "108.0.1+up9.0.1",
    14: "109.0.1+up10.0.1",
    15: "110.0.0+up11.0.0",
}


def chart_major(rancher_version: str) -> int:
    return release_of(rancher_version)[1] + _CHART_OFFSET


def is_for(chart_version: str, rancher_version: str) -> bool:
    return release_of(chart_version)[0] == chart_major(rancher_version)


def known_release(rancher_version: str) -> str | None:
    return _KNOWN.get(release_of(rancher_version)[1])


def only_resource_set(rancher_version: str) -> str | None:
    """Return the one ResourceSet of the charts that predate the default."""
    return "rancher-resource-set" if release_of(rancher_version) < (2, 11) else None
