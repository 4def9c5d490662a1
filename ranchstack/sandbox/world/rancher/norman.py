"""Implements how Norman, the framework behind /v3, stamps a new object and merges an update into it."""

import base64
import hashlib
import uuid

from ..documents import Document
from .collection import Caller

_METADATA = ("labels", "annotations")


def stamped(body: Document, caller: Caller) -> Document:
    """Return the fields of a new object: those that were given, and what records its creator."""
    given = {field: value for field, value in body.items() if value is not None}
    labels = {**given.get("labels", {}), "cattle.io/creator": "norman"}
    return {"annotations": {}, **given, "labels": labels, "creatorId": caller.user_id, "uuid": str(uuid.uuid4())}


def hashed_name(identity: str) -> str:
    """Return the suffix that Rancher derives for a name that must be the same each time."""
    return base64.b32encode(hashlib.sha256(identity.encode()).digest()).decode().lower()[:10]


def merged(stored: Document, body: Document) -> Document:
    """Return the object after a PUT, which leaves alone the fields that it does not name."""
    metadata = {field: _merged_keys(stored.get(field) or {}, body.get(field)) for field in _METADATA}
    return {
        **stored,
        **{field: value for field, value in body.items() if field not in ("creatorId", "uuid")},
    } | metadata


def _merged_keys(stored: dict[str, str], given: dict[str, str] | None) -> dict[str, str]:
    """An update cannot remove a key under cattle.io/, and can set only those under field.cattle.io/."""
    if given is None:
        return stored
    kept = {key: text for key, text in stored.items() if "cattle.io/" in key}
    return kept | {
        key: text for key, text in given.items() if "cattle.io/" not in key or key.startswith("field.cattle.io/")
    }
