"""What a command, or a person with plain `pulumi`, asks of one run of the program.

It comes in environment variables and never in a setting, so that no consent is left behind in a file.
"""

import os
import shlex
from collections.abc import Iterable

from .stacks import StackId

ALLOW = "RANCHSTACK_ALLOW"
# The commands' previews set it, and show the whole plan beside what the guards refuse.
REPORT_GUARDS = "RANCHSTACK_REPORT_GUARDS"
# The name of a credential to renew at once, or LATER.
RENEW = "RANCHSTACK_RENEW"
LATER = "later"
# The time of a saved plan, which renews only the tokens that were due by then.
DUE_BY = "RANCHSTACK_RENEW_DUE_BY"
# The next step of each key's rotation.
ROTATE = "RANCHSTACK_ROTATE"
# The parts that this run leaves out.
SCOPE = "RANCHSTACK_SCOPE"
# What the commands have found in the backend, which the program cannot read.
APPLIED_SETTINGS = "RANCHSTACK_APPLIED_SETTINGS"
_ABSENT = "RANCHSTACK_ABSENT_STACKS"
_WITH_OUTPUTS = "RANCHSTACK_STACKS_WITH_OUTPUTS"


def allowed() -> set[str]:
    """Return the names of the harmful changes that this run has consent for."""
    return set(os.environ.get(ALLOW, "").replace(",", " ").split())


def allowing(names: Iterable[str]) -> dict[str, str]:
    return {ALLOW: ",".join(sorted(names))}


def how_to_allow(name: str) -> str:
    return f"add `--allow {shlex.quote(name)}` (with plain pulumi, set {ALLOW}={shlex.quote(name)})"


def uses_saved_plan() -> bool:
    """Return whether this run saves or applies one of Pulumi's own plans. It then renews nothing."""
    return os.environ.get(RENEW) == LATER


def absent(stacks: Iterable[StackId]) -> dict[str, str]:
    """Return variables that tell a preview which stacks do not exist yet. A reference to one would fail."""
    return {_ABSENT: " ".join(map(str, stacks))}


def is_absent(stack: StackId) -> bool:
    return str(stack) in os.environ.get(_ABSENT, "").split()


def is_known_to_exist(stack: StackId) -> bool:
    """Return whether a command has listed the backend's stacks, and has found this one."""
    return _ABSENT in os.environ and not is_absent(stack)


def with_outputs(stack: StackId) -> dict[str, str]:
    """Return variables that tell the program not to believe a reference that finds no outputs in `stack`."""
    return {_WITH_OUTPUTS: str(stack)}


def has_outputs(stack: StackId) -> bool:
    return str(stack) in os.environ.get(_WITH_OUTPUTS, "").split()
