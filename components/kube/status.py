"""Reads an object's status. This needs no client, which is slow to load."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import Any


def condition(subject: Mapping[str, Any], kind: str) -> dict[str, Any]:
    conditions = subject.get("status", {}).get("conditions") or []
    return next((found for found in conditions if found["type"] == kind), {})


def has_lasted(state: Mapping[str, Any], subject: Mapping[str, Any], time: timedelta) -> bool:
    """Return whether a condition has been unchanged for that long. A missing one counts from the object's creation."""
    since = state.get("lastTransitionTime") or subject["metadata"]["creationTimestamp"]
    return datetime.now(UTC) - datetime.fromisoformat(since) >= time


def published_address(subject: Mapping[str, Any]) -> str:
    """Return the address in the status of a Service or an Ingress, if it has one yet."""
    entries = subject.get("status", {}).get("loadBalancer", {}).get("ingress") or [{}]
    return str(entries[0].get("ip") or entries[0].get("hostname") or "")
