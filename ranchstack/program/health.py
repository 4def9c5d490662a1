"""What the health probe is asked, and what it answers. Both cross a process boundary as JSON."""

from enum import StrEnum
from typing import NamedTuple


class Installed(NamedTuple):
    """Something that a stack's state says is in a cluster."""

    kind: str
    """Release, Deployment or Backup."""
    namespace: str
    name: str
    replicas: int | None = None


class Verdict(StrEnum):
    DRIFTED = "drifted"
    """It was removed or stopped by hand, and `up --refresh` repairs it."""
    FAILING = "failing"
    INCOMPLETE = "incomplete"
    """It has not published the outputs that a check needs. A run says so by its own result."""
    UNCHECKED = "unchecked"
    """A server gave no answer. It may be down, or only out of this machine's reach."""
    INCONCLUSIVE = "inconclusive"
    """It cannot be called healthy, and yet this is what a working environment may look like."""
    FOREIGN = "foreign"
    """What fails belongs to the user's repository, and ranchstack did not install it."""


class Symptom(NamedTuple):
    verdict: Verdict
    message: str
    fix: str = ""
    """A sentence or two. The caller knows the command for `DRIFTED`."""
