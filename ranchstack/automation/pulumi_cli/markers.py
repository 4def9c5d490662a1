"""How the engine marks secret and unknown values in states, plans and events."""

import json
from typing import Any

from pulumi.runtime import rpc

UNKNOWN: str = rpc.UNKNOWN
"""It stands for a value that is only known after `up`."""


def is_secret(value: Any) -> bool:
    return rpc.is_rpc_secret(value)


def plaintext_secret(value: Any) -> dict[str, Any]:
    """Return `value` as a secret for an edited state. The engine encrypts it when it imports that state."""
    return {rpc._special_sig_key: rpc._special_secret_sig, "plaintext": json.dumps(value)}
