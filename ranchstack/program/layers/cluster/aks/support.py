"""How long AKS supports each Kubernetes version."""

from collections.abc import Iterator, Mapping
from datetime import date

from ranchstack.components.cluster.aks.settings import AksSettings
from ranchstack.components.errors import Problem
from ranchstack.program.versions.table import Minor, dotted, minor_of

# By Kubernetes minor: the last day of AKS's standard support, and of its long-term support.
AKS_SUPPORT: Mapping[Minor, tuple[date, date]] = {
    (1, 29): (date(2025, 3, 31), date(2026, 4, 30)),
    (1, 30): (date(2025, 8, 22), date(2026, 7, 31)),
    (1, 31): (date(2025, 11, 1), date(2026, 11, 30)),
    (1, 32): (date(2026, 3, 31), date(2027, 3, 31)),
    (1, 33): (date(2026, 7, 31), date(2027, 7, 31)),
    (1, 34): (date(2026, 11, 30), date(2027, 11, 30)),
    (1, 35): (date(2027, 3, 31), date(2028, 3, 31)),
    (1, 36): (date(2027, 6, 30), date(2028, 6, 30)),
    (1, 37): (date(2027, 10, 31), date(2028, 10, 31)),
}


def warnings(cluster: AksSettings, version: str | None) -> Iterator[Problem]:
    """A version past its support is not refused, because clusters go on running it."""
    if version is None:
        return
    minor, now = minor_of(version), today()
    ends = AKS_SUPPORT.get(max(minor, min(AKS_SUPPORT)))
    if ends is None:
        return
    standard, long_term = ends
    end = long_term if cluster.has_long_term_support else standard
    if now <= end:
        return
    ended = f"ended on {end}" if minor in AKS_SUPPORT else "has ended"
    other_way = f", or set cluster.tier: Premium with long-term support, which lasts until {long_term}"
    yield Problem(
        "versions.kubernetes",
        f"AKS's support for {dotted(minor)} {ended}: it creates no new cluster with it, and a running one gets no "
        f"Kubernetes patches. Move to a newer minor{other_way if now <= long_term else ''}.",
    )


def today() -> date:
    return date.today()
