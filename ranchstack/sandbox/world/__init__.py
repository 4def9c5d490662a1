"""The outside world on loopback: clusters, clouds, chart repositories and Rancher, behind one proxy."""

from .client import World
from .errors import WorldError
from .faults import (
    BusyRancher,
    FailingRequests,
    Fault,
    IncompleteRepository,
    LateApi,
    ShortJoinTokens,
    ShortTokens,
    SilentApi,
    StuckPod,
)

__all__ = [
    "BusyRancher",
    "FailingRequests",
    "Fault",
    "IncompleteRepository",
    "LateApi",
    "ShortJoinTokens",
    "ShortTokens",
    "SilentApi",
    "StuckPod",
    "World",
    "WorldError",
]
