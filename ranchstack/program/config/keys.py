"""The keys of Pulumi's config: which are ours, and which were meant to be."""

import re
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher, get_close_matches
from typing import Any

from ranchstack.components.errors import Problem

from .settings import NAMESPACE, SECRETS, EnvironmentSettings

PREFIX = f"{NAMESPACE}:"
INCLUDE, TEMPLATES, TEMPLATE = "include", "templates", "template"
TEMPLATED = ("downstream", "gitops")
# Drops an inherited key. Null cannot: Pulumi rewrites a top-level one as empty text, and to Helm it is a value.
UNSET = "$unset"
NAMES = [*(str(known.alias) for known in EnvironmentSettings.model_fields.values()), INCLUDE, TEMPLATES, *SECRETS]
_BY_LOWER_CASE = {name.lower(): name for name in NAMES}
# How alike two names are, from 0 to 1. One or two slips in our namespace leave it above the first.
_MISSPELT, _SIMILAR = 0.8, 0.5


def full_key(key: str, project: str) -> str:
    """Pulumi files a key without a namespace under the project's name, and still reads NAMESPACE:config:NAME."""
    return key.replace(":config:", ":", 1) if ":" in key else f"{project}:{key}"


def near_misses(keys: Iterable[str], project: str, *, has_own_code: bool) -> Iterator[Problem]:
    """Find the keys that nothing would read. The project's own namespace is for its own code, if it has any."""
    for key in keys:
        namespace, _, name = full_key(key, project).partition(":")
        if namespace == NAMESPACE:
            continue
        # As in ranchstack.backups, or a map of settings under the bare key ranchstack.
        bare = re.sub(rf"^{NAMESPACE}([\W_]|$)", "", name.lower())
        if namespace == project:
            missed = not has_own_code or not bare or (bare in _BY_LOWER_CASE and bare not in (INCLUDE, TEMPLATES))
        else:
            likeness = SequenceMatcher(None, namespace.lower(), NAMESPACE).ratio()
            missed = likeness >= (_SIMILAR if name in NAMES else _MISSPELT)
        if missed:
            nearest = get_close_matches(bare, _BY_LOWER_CASE, 1, _MISSPELT)
            meant = _BY_LOWER_CASE[nearest[0]] if nearest else None
            fix = f"Write it as {PREFIX}{meant}." if meant else f"Its keys are {PREFIX}NAME. Correct it or remove it."
            yield Problem(key, f"ranchstack does not read this key. {fix}")


def overindented(data: Any) -> Iterator[Problem]:
    """Find our keys inside another key's value. Among chart values or tags, nothing else would notice."""
    if isinstance(data, dict):
        for key in data:
            if key.startswith(PREFIX) and key.removeprefix(PREFIX) in NAMES:
                yield Problem(key, "is inside the key above it. Indent it as far as the other keys under config.")
    if isinstance(data, dict | list):
        for inner in data.values() if isinstance(data, dict) else data:
            yield from overindented(inner)
