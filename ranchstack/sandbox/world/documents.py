"""Provides helpers for JSON documents, and for the small values that the stand-ins put in them."""

import base64
import secrets
import time
from typing import Any

Document = dict[str, Any]


def dig(document: Any, *path: str) -> Any:
    """Return the value at `path`, or `None` if any step is absent or null."""
    for key in path:
        document = document.get(key) if isinstance(document, dict) else None
    return document


def timestamp(seconds: float | None = None) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def random_name(length: int = 5) -> str:
    """Return a name in the alphabet of Kubernetes' generated names."""
    return "".join(secrets.choice("bcdfghjklmnpqrstvwxz2456789") for _ in range(length))


def to_base64(text: str) -> str:
    return base64.b64encode(text.encode()).decode()
