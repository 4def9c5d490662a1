"""How far each key's rotation has come. The stack's own outputs remember it, so every `up` follows it.

`rotate` asks for the next step in a variable, which applies to one run. A key is named like `backups.apps`.
"""

import json
import os
from collections.abc import Mapping
from typing import Any

from pulumi import Input, Output

from ranchstack.components.errors import Refused
from ranchstack.components.generations import KeyGenerations

from . import request
from .outputs import KEY_GENERATIONS, Outputs
from .wiring import Wiring


def as_variable(wanted: Mapping[str, KeyGenerations]) -> dict[str, str]:
    return {request.ROTATE: json.dumps({key: _encoded(generations) for key, generations in wanted.items()})}


def recorded(outputs: Outputs, key: str) -> KeyGenerations:
    return _decoded(KEY_GENERATIONS.entry(outputs, key) or {})


def generations(wiring: Wiring, key: str) -> KeyGenerations:
    """Return the generations of `key` that must exist after this run."""
    before = recorded(wiring.previous.values, key)
    asked = json.loads(os.environ.get(request.ROTATE) or "{}").get(key)
    wanted = _decoded(asked) if asked else before
    if not follows(before, wanted):
        raise Refused.because(key, "another run has changed its rotation meanwhile. Run `ranchstack rotate` again.")
    return wanted


def follows(before: KeyGenerations, wanted: KeyGenerations) -> bool:
    """Return whether `wanted` is at most one step forward. Any other would delete a key that may be in use."""
    if before.spare is None:  # also with the last key again, if a run stopped before it could delete that
        return wanted.in_use == before.in_use
    following = KeyGenerations(before.spare, before.in_use) if before.has_next else KeyGenerations(before.in_use)
    return wanted in (before, following)


def record(wiring: Wiring, key: str, created: KeyGenerations, *facts: Input[Any]) -> None:
    """Export the generations. `facts` are outputs of the keys, so one that was not created is never recorded."""
    wiring.export_entry(KEY_GENERATIONS, key, Output.all(*facts).apply(lambda _: _encoded(created)))


def _encoded(generations: KeyGenerations) -> dict[str, int]:
    return {"inUse": generations.in_use} | ({} if generations.spare is None else {"spare": generations.spare})


def _decoded(entry: Mapping[str, float]) -> KeyGenerations:
    """The engine has only one kind of number."""
    return KeyGenerations(int(entry.get("inUse", 0)), int(entry["spare"]) if "spare" in entry else None)
