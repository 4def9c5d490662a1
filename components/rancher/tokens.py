"""What Rancher says of a token. Its settings cap every life, so only it knows when one ends."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import Any
from urllib.parse import quote

from .api import RancherApi, TokenRefused

# When something began and when it ends, or None for what never ends.
Span = tuple[datetime, datetime] | None

# The renewal time of a token that has run out, or was deleted or disabled.
ENDED = datetime.fromtimestamp(0, UTC)
OVER = ENDED, ENDED
# Half, so that a monthly `up` keeps the API token alive, and a fortnightly one the kubeconfigs.
_RENEWED_AFTER = 0.5


def name_of(token: str) -> str:
    """The part before the colon, which is no secret."""
    return token.partition(":")[0]


def path_of(name: str) -> str:
    return f"/v3/tokens/{quote(name, safe='')}"


def life_of(shown: Mapping[str, Any] | None) -> Span:
    """Of a token as Rancher shows it, or does not."""
    if shown is None or shown.get("enabled") is False:
        return OVER
    if not shown.get("ttl"):
        return None
    # Not `expiresAt`, which a controller fills in a moment later.
    began = datetime.fromisoformat(shown["created"])
    return began, began + timedelta(milliseconds=shown["ttl"])


async def renewal_time(api: RancherApi, name: str) -> datetime | None:
    """None for a token that never ends. Rancher shows a token to its own user only, even among administrators."""
    shown = await api.get_if_shown(path_of(name))
    if not (life := OVER if shown and shown.get("expired") else life_of(shown)):
        return None
    began, ends = life
    return began + timedelta(seconds=int((ends - began).total_seconds() * _RENEWED_AFTER))


async def own_renewal_time(api: RancherApi) -> datetime | None:
    try:
        return await renewal_time(api, name_of(api.token))
    except TokenRefused:
        return ENDED


async def is_accepted(api: RancherApi, cluster_id: str | None = None) -> bool:
    """A token that is scoped to a cluster is refused on every path but that cluster's."""
    try:
        await api.get_if_shown(f"/v3/clusters/{cluster_id}" if cluster_id else "/v3/settings/server-version")
    except TokenRefused:
        return False
    return True
