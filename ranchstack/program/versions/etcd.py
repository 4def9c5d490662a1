"""The one RKE2 upgrade that is safe only from a certain patch.

RKE2 1.34 moves from etcd 3.5 to 3.6. Members that were removed can come back with that move, and cost the cluster its
quorum, unless etcd 3.5.26 or later has run first.
"""

from .table import minor_of
from .upgrades import is_later

FIRST_SAFE = "v1.33.7+rke2r2"
_LAST_ON_3_5 = (1, 33)


def needs_patch_first(before: str, after: str) -> bool:
    """Return whether a cluster must reach `FIRST_SAFE` on its way from `before` to `after`."""
    return "+rke2" in before and minor_of(before) == _LAST_ON_3_5 < minor_of(after) and is_later(FIRST_SAFE, before)
