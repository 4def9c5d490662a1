"""How far each key's rotation has come. The stack's own outputs remember it, so every `up` keeps to it.

`rotate` asks for the next step in a variable, which holds for one run. A key is named like `backups.apps`.
"""

import json
import os
from collections.abc import Mapping
from typing import Any

from pulumi import Input, Output

from ranchstack.components.errors import Refused
from ranchstack.components.generations import KeyGenerations

from .wiring import Wiring

VARIABLE = "RANCHSTACK_ROTATE"
KEY_GENERATIONS = "keyGenerations"
KEYS_CREATED = "keysCreated"


def as_variable(wanted: Mapping[str, KeyGenerations]) -> dict[str, str]:
    return {VARIABLE: json.dumps({key: _encoded(generations) for key, generations in wanted.items()})}


def recorded(outputs: Mapping[str, Any], key: str) -> KeyGenerations:
    return _decoded(outputs.get(KEY_GENERATIONS, {}).get(key) or {})


def generations(wiring: Wiring, key: str) -> KeyGenerations:
    """Those that this run is to leave."""
    before, asked = recorded(wiring.previous.values, key), json.loads(os.environ.get(VARIABLE) or "{}").get(key)
    wanted = _decoded(asked) if asked else before
    if not follows(before, wanted):
        raise Refused.because(key, "another run has changed its rotation meanwhile. Run `ranchstack rotate` again.")
    return wanted


def follows(before: KeyGenerations, wanted: KeyGenerations) -> bool:
    """One step forward at most. Any other would take away a key that may be in use."""
    if before.spare is None:  # also with the last key again, if a run stopped before it could delete that
        return wanted.in_use == before.in_use
    following = KeyGenerations(before.spare, before.in_use) if before.has_next else KeyGenerations(before.in_use)
    return wanted in (before, following)


def record(wiring: Wiring, key: str, made: KeyGenerations, *facts: Input[Any]) -> None:
    """`facts` are outputs of the keys, so that one that could not be made is never recorded."""
    wiring.export(KEY_GENERATIONS, Output.all(*facts).apply(lambda _: _encoded(made)), key)


def _encoded(generations: KeyGenerations) -> dict[str, int]:
    return {"inUse": generations.in_use} | ({} if generations.spare is None else {"spare": generations.spare})


def _decoded(entry: Mapping[str, float]) -> KeyGenerations:
    """The engine has only one kind of number."""
    return KeyGenerations(int(entry.get("inUse", 0)), int(entry["spare"]) if "spare" in entry else None)
