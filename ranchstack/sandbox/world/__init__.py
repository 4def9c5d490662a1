"""The world simulates clusters, clouds, chart repositories and Rancher on loopback, behind one proxy."""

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
