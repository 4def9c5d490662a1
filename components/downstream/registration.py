"""Reads the join command of a cluster. Rancher 2.15 replaces its token, so a stored command goes stale."""

from dataclasses import dataclass, field
from datetime import datetime

from ..errors import NotReady
from ..rancher.api import RancherApi
from .activity import Joining


@dataclass(frozen=True)
class Registration:
    command: str = field(repr=False)
    expires: datetime | None
    """When Rancher will replace the token, if ever."""


async def registration(api: RancherApi, cluster_id: str, joining: Joining) -> Registration:
    """Return the command of the token that Rancher's dashboard shows, or else of any other."""
    tokens = await api.find("clusterregistrationtokens", clusterId=cluster_id)
    for token in sorted(tokens, key=lambda token: (token.get("name") != "default-token", token.get("name") or "")):
        if command := token.get("command" if joining == "import" else "nodeCommand"):
            expires = token.get("expiresAt")
            return Registration(command, datetime.fromisoformat(expires) if expires else None)
    raise NotReady("Rancher has not written its join command yet")
