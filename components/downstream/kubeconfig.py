"""The token in a kubeconfig that Rancher made."""

from contextlib import suppress
from datetime import datetime

from ..cluster.kubeconfigs import current_user
from ..rancher import tokens
from ..rancher.api import RancherApi


def token_in(kubeconfig: str) -> str | None:
    """None if it signs in another way, as it does where `kubeconfig-generate-token` is off."""
    with suppress(ValueError):
        return current_user(kubeconfig).get("token")
    return None


async def renewal_time(api: RancherApi, kubeconfig: str) -> datetime | None:
    # A refresh empties one whose token has run out.
    if not kubeconfig:
        return tokens.ENDED
    token = token_in(kubeconfig)
    return await tokens.renewal_time(api, tokens.name_of(token)) if token else None
