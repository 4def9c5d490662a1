"""Consent to a harmful change, given by name and for one run only, so that none is left behind in a file."""

import os
import shlex
from collections.abc import Iterable

VARIABLE = "RANCHSTACK_ALLOW"
# The output in which the commands note the resources whose protection they have lifted for a run.
LIFTED = "liftedProtection"
# Set by the commands, whose previews show the whole plan beside what the guards object to.
REPORT_ONLY = "RANCHSTACK_REPORT_GUARDS"


def given() -> set[str]:
    return set(os.environ.get(VARIABLE, "").replace(",", " ").split())


def as_variable(names: Iterable[str]) -> dict[str, str]:
    return {VARIABLE: ",".join(sorted(names))}


def how_to_give(name: str) -> str:
    return f"add `--allow {shlex.quote(name)}` (with plain pulumi, set {VARIABLE}={shlex.quote(name)})"
