"""Reading a stack's exported state."""

import base64
import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from ..resource_types import STACK
from .markers import is_secret

Resource = dict[str, Any]
State = list[Resource]


@dataclass(frozen=True)
class Pending:
    """An operation that began and whose end was never recorded."""

    kind: str
    """creating, updating, deleting, reading or importing."""
    resource: Resource


@dataclass(frozen=True)
class StoredState:
    """A stack's resources and pending operations, as its last run left them."""

    resources: State
    pending: list[Pending]

    @classmethod
    def of(cls, deployment: Mapping[str, Any]) -> "StoredState":
        pending = [Pending(one["type"], one["resource"]) for one in deployment.get("pending_operations") or []]
        return cls(deployment["resources"], pending)

    def provider_inputs(self, resource: Resource) -> dict[str, Any]:
        urn = resource["provider"].rpartition("::")[0]
        return dict(next(one for one in self.resources if one["urn"] == urn).get("inputs", {}))

    def ids(self) -> set[str]:
        return {resource["id"] for resource in self.resources if "id" in resource}


def root_of(state: State) -> Resource:
    """Return the resource that has the stack's outputs."""
    return next((resource for resource in state if resource["type"] == STACK), {})


def outputs_of(state: State) -> dict[str, Any]:
    return dict(root_of(state).get("outputs", {}))


def name_of(resource: Mapping[str, Any]) -> str:
    return str(resource["urn"]).rpartition("::")[2]


def is_half_done(resource: Resource) -> bool:
    """Return whether a run stopped in the middle of creating, replacing or deleting it."""
    return any(resource.get(mark) for mark in ("delete", "pendingReplacement", "initErrors"))


def salt_of(deployment: Mapping[str, Any]) -> str | None:
    """Return the salt of the passphrase that encrypts its secrets, or None if another provider does."""
    key = deployment.get("secrets_providers") or {}
    return str(key["state"]["salt"]) if key.get("type") == "passphrase" else None


def revealed(value: Any, decrypt: Callable[[str], str] = str) -> Any:
    """Return `value` with each secret in plain text. A nested secret is marked as encrypted, although it is not."""
    if not isinstance(value, dict):
        return [revealed(item, decrypt) for item in value] if isinstance(value, list) else value
    if is_secret(value):
        return revealed(json.loads(value["plaintext"] if "plaintext" in value else decrypt(value["ciphertext"])))
    return {key: revealed(item, decrypt) for key, item in value.items()}


def input_text(resource: Resource) -> str:
    """Return its inputs as text to search for a credential. A Kubernetes Secret's `data` is decoded too."""
    inputs = resource.get("inputs") or {}
    data = inputs.get("data")
    texts = [json.dumps(inputs)]
    for encoded in data.values() if isinstance(data, dict) else ():
        with suppress(ValueError, TypeError):
            texts.append(base64.b64decode(encoded).decode(errors="replace"))
    return "\n".join(texts)
