"""The Kubernetes minors that each release supports, from the upstream release notes. docs/guards.md names them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from ranchstack.components.settings import release_of

Minor = tuple[int, ...]


@dataclass(frozen=True)
class Product:
    title: str
    kubernetes: Mapping[Minor, tuple[int, int]]
    """By minor release: the oldest and the newest 1.x."""
    runs_on_newer: bool = False
    """Whether upstream also supports the Kubernetes releases that came after it."""


PRODUCTS = {
    "rancher": Product(
        "Rancher",
        {
            (2, 8): (25, 28),
            (2, 9): (27, 30),
            (2, 10): (28, 31),
            (2, 11): (30, 32),
            (2, 12): (31, 33),
            (2, 13): (32, 34),
            (2, 14): (33, 35),
            (2, 15): (34, 36),
        },
    ),
    "certManager": Product(
        "cert-manager",
        {
            (1, 15): (25, 32),
            (1, 16): (25, 32),
            (1, 17): (29, 33),
            (1, 18): (29, 33),
            (1, 19): (31, 35),
            (1, 20): (32, 35),
            (1, 21): (33, 36),
        },
    ),
    "flux": Product(
        "the Flux 2 chart",
        {
            (2, 15): (30, 32),
            (2, 16): (31, 33),
            (2, 17): (32, 34),
            (2, 18): (33, 35),
        },
        runs_on_newer=True,
    ),
}
NEWEST_KUBERNETES = (1, 36)


def minor_of(version: str) -> Minor:
    return release_of(version)[:2]


def dotted(minor: Minor) -> str:
    return ".".join(map(str, minor))


def kind_of(key: str) -> str:
    """Versions are keyed rancher, certManager, kubernetes, downstream.NAME and flux.NAME."""
    return key.partition(".")[0]


def is_past_the_table(key: str, version: str) -> bool:
    product = PRODUCTS.get(kind_of(key))
    return minor_of(version) > (max(product.kubernetes) if product else NEWEST_KUBERNETES)


@dataclass(frozen=True)
class Conflict:
    product: str
    cluster: str
    """The keys of the two versions."""
    reason: str


def conflicts(versions: Mapping[str, str]) -> Iterator[Conflict]:
    """Find the pairs that do not go together. A release that the table does not know is not checked."""
    for key, version in versions.items():
        product = PRODUCTS.get(kind_of(key))
        if product is None or minor_of(version) not in product.kubernetes:
            continue
        oldest, newest = product.kubernetes[minor_of(version)]
        supported = f"1.{oldest} and later" if product.runs_on_newer else f"1.{oldest} to 1.{newest}"
        for cluster in _clusters_of(key, versions):
            minor = minor_of(versions[cluster])[1]
            if minor < oldest or (minor > newest and not product.runs_on_newer):
                reason = f"{product.title} {version} supports Kubernetes {supported}, not {versions[cluster]}"
                yield Conflict(key, cluster, reason)


def _clusters_of(key: str, versions: Mapping[str, str]) -> list[str]:
    kind, _, cluster = key.partition(".")
    host = "kubernetes" if cluster in ("", "local") else f"downstream.{cluster}"
    return [other for other in versions if other == host or (kind == "rancher" and kind_of(other) == "downstream")]
