"""The empty passphrase. Pulumi accepts it, and it is what a CI job gets for a secret that nobody has set."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from ranchstack.components.errors import Problem, Refused

from ..stacks import StackId

VARIABLE = "PULUMI_CONFIG_PASSPHRASE"
_FILE_VARIABLE = "PULUMI_CONFIG_PASSPHRASE_FILE"
_HOW_TO_CHANGE = 'with `pulumi stack change-secrets-provider`, as "Changing the passphrase" in docs/state.md shows'

WARNING = Problem(
    VARIABLE,
    "is empty, so whoever can read the state can read its secrets. "
    f"Change it {_HOW_TO_CHANGE}, and then rotate those secrets.",
)


def read(environ: Mapping[str, str], project: Path) -> bytes | None:
    """Return the passphrase that an engine that runs in `project` would use, if it has one."""
    if VARIABLE in environ:  # even an empty one wins over the file
        return os.fsencode(environ[VARIABLE])
    try:
        return (project / environ[_FILE_VARIABLE]).read_bytes().strip() if environ.get(_FILE_VARIABLE) else None
    except OSError:  # the engine reports that itself
        return None


def is_empty(environ: Mapping[str, str], project: Path) -> bool:
    return read(environ, project) == b""


def refusal(new: Iterable[StackId]) -> Refused:
    return Refused.because(
        VARIABLE,
        f"is empty, so whoever can read the state could read the secrets of {', '.join(map(str, new))}. "
        "Set it; in CI, check that the secret exists. "
        f"If the environment already uses the empty passphrase, first change it {_HOW_TO_CHANGE}.",
    )
