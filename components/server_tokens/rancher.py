"""Reads the tokens of a cluster that Rancher provisions, from the Secret in which Rancher stores them."""

import base64
import hashlib
import json
from dataclasses import dataclass

from ..errors import NotReady
from ..rancher import https
from ..rancher.api import RancherApi

_LONGEST_NAME = 63


class TokenWithheld(Exception):
    """Rancher's user may not read that Secret. A cluster's owner may not; an administrator may."""


@dataclass(frozen=True, repr=False)
class ClusterTokens:
    """A cluster's two tokens. RKE2 needs the server's to restore a snapshot, and the agent's to start from it."""

    server: str
    agent: str


def state_secret(cluster: str) -> str:
    """Return the Secret's namespace and name. Rancher truncates a long name, and appends a digest."""
    name = f"{cluster}-rke-state"
    if len(name) > _LONGEST_NAME:
        stem = name[:57].removesuffix("-")
        name = f"{stem}-{hashlib.sha256(name.encode()).hexdigest()}"[:_LONGEST_NAME]
    return f"fleet-default/{name}"


async def cluster_tokens(api: RancherApi, cluster: str) -> ClusterTokens | None:
    """Return the tokens, or None until a node of each role has registered."""
    path = f"/v1/secrets/{state_secret(cluster)}"
    reply = await https.get(api.host, path, ca=api.ca, headers={"Authorization": f"Bearer {api.token}"})
    if reply.status == 403:
        raise TokenWithheld
    if reply.status == 404:
        return None
    if reply.status != 200:
        raise NotReady(f"Rancher answers {path} with status {reply.status}")
    try:
        data = json.loads(reply.text)["data"]
        server, agent = (base64.b64decode(data[key]).decode().strip() for key in ("serverToken", "agentToken"))
    except (LookupError, TypeError, ValueError):
        raise NotReady(f"what answers {path} at {api.host} lacks serverToken or agentToken") from None
    return ClusterTokens(server, agent) if server else None
