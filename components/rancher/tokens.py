"""Looks up tokens in Rancher. Its settings cap every lifetime, so only Rancher knows when a token expires."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import Any
from urllib.parse import quote

from .api import RancherApi, TokenRefused

# These are the times of creation and expiry, or None for what never expires.
Span = tuple[datetime, datetime] | None

# The renewal time of a token that has expired, or was deleted or disabled.
EXPIRED = datetime.fromtimestamp(0, UTC)
EXPIRED_SPAN = EXPIRED, EXPIRED
# At half the lifetime, a monthly `up` keeps the API token valid, and a fortnightly one the kubeconfigs.
_RENEWED_AFTER = 0.5
# The newer kind of API key, which is an object of the group ext.cattle.io.
EXT_PREFIX = "ext/"


def name_of(token: str) -> str:
    """Return the part before the colon, which is not secret."""
    return token.partition(":")[0]


def path_of(name: str) -> str:
    return f"/v3/tokens/{quote(name, safe='')}"


async def shown(api: RancherApi, name: str) -> dict[str, Any] | None:
    """Return a token of either kind in the fields of `/v3/tokens`, which knows only the older kind."""
    if not name.startswith(EXT_PREFIX):
        return await api.get_if_shown(path_of(name))
    key = await api.get_if_shown(f"/v1/ext.cattle.io.tokens/{quote(name.removeprefix(EXT_PREFIX), safe='')}")
    return key and {
        "created": key["metadata"]["creationTimestamp"],
        "ttl": max(key["spec"]["ttl"], 0),  # a negative one never expires
        "enabled": key["spec"].get("enabled"),
        "expired": key["status"].get("expired"),
        "authProvider": (key["spec"].get("userPrincipal") or {}).get("provider"),
    }


def lifetime_of(token: Mapping[str, Any] | None) -> Span:
    """Return the lifetime of a token as Rancher shows it. A missing or disabled token counts as expired."""
    if token is None or token.get("enabled") is False:
        return EXPIRED_SPAN
    if not token.get("ttl"):
        return None
    # Not `expiresAt`, which a controller fills in a moment later.
    created = datetime.fromisoformat(token["created"])
    return created, created + timedelta(milliseconds=token["ttl"])


async def renewal_time(api: RancherApi, name: str) -> datetime | None:
    """Return when to renew a token, or None if it never expires.

    Rancher shows a token to its own user only, even among administrators.
    """
    token = await shown(api, name)
    if not (lifetime := EXPIRED_SPAN if token and token.get("expired") else lifetime_of(token)):
        return None
    created, expires = lifetime
    return created + timedelta(seconds=int((expires - created).total_seconds() * _RENEWED_AFTER))


async def own_renewal_time(api: RancherApi) -> datetime | None:
    try:
        return await renewal_time(api, name_of(api.token))
    except TokenRefused:
        return EXPIRED


async def is_accepted(api: RancherApi, cluster_id: str | None = None) -> bool:
    """Return whether Rancher accepts the token. A scoped token is refused on every path but its cluster's."""
    try:
        await api.get_if_shown(f"/v3/clusters/{cluster_id}" if cluster_id else "/v3/settings/server-version")
    except TokenRefused:
        return False
    return True
