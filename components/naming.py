"""Builds physical names that fit a cloud's limits. Users' state depends on them: never change the result."""

import hashlib
import re

_DIGEST_LENGTH = 6


def physical_name(*parts: str, limit: int) -> str:
    """Join `parts` in lower case with hyphens. A name past `limit` is cut, and a digest keeps it distinct."""
    name = re.sub(r"[^a-z0-9]+", "-", "-".join(parts).lower()).strip("-")
    if len(name) <= limit:
        return name
    digest = hashlib.sha256(name.encode()).hexdigest()[:_DIGEST_LENGTH]
    return f"{name[: limit - _DIGEST_LENGTH - 1].rstrip('-')}-{digest}"
