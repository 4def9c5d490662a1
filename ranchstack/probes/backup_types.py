"""Types that several backup probes share with their callers. Every command loads this, so it imports no client."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Failed:
    """The result for a backup source whose request failed. It does not hide the results of the others."""

    reason: str


@dataclass(frozen=True)
class Ec2Servers:
    """The region of an RKE2 management cluster's servers, and the IAM role to assume to reach them."""

    region: str
    role: str | None
