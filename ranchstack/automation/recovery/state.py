"""A stack's state as a killed run left it, with its secrets readable."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pulumi.runtime import rpc

Resource = dict[str, Any]


@dataclass(frozen=True)
class Pending:
    """An operation that began and whose end was never recorded."""

    kind: str
    """creating, updating, deleting, reading or importing."""
    resource: Resource


@dataclass(frozen=True)
class LeftState:
    resources: list[Resource]
    pending: list[Pending]

    @classmethod
    def of(cls, exported: dict[str, Any]) -> "LeftState":
        deployment = revealed(exported["deployment"])
        pending = [Pending(one["type"], one["resource"]) for one in deployment.get("pending_operations") or []]
        return cls(deployment.get("resources") or [], pending)

    def provider_inputs(self, resource: Resource) -> dict[str, Any]:
        urn = resource["provider"].rpartition("::")[0]
        return dict(next(one for one in self.resources if one["urn"] == urn).get("inputs", {}))

    def ids(self) -> set[str]:
        return {resource["id"] for resource in self.resources if "id" in resource}


def name_of(resource: Mapping[str, Any]) -> str:
    return str(resource["urn"]).rpartition("::")[2]


def revealed(value: Any) -> Any:
    if rpc.is_rpc_secret(value):
        return revealed(json.loads(value["plaintext"]))
    if isinstance(value, dict):
        return {key: revealed(item) for key, item in value.items()}
    return list(map(revealed, value)) if isinstance(value, list) else value
