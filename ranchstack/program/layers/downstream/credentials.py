"""Each cluster's kubeconfig, deploy token and join command. `up` renews them all."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING

from ranchstack.components.cluster.kubeconfigs import current_user
from ranchstack.components.errors import NotReady
from ranchstack.components.rancher import login, tokens
from ranchstack.program.health.expiry import Expiring, known_lifetime
from ranchstack.program.layers.rancher.api import rancher_api
from ranchstack.program.layers.rancher.credentials import token_lifetime
from ranchstack.program.outputs import RENEWALS, Outputs

from .outputs import CLUSTER_IDS, DEPLOY_PASSWORDS, DEPLOY_TOKENS, KUBECONFIGS

if TYPE_CHECKING:
    from ranchstack.program.config.settings import EnvironmentSettings


def downstream_credentials(settings: "EnvironmentSettings", outputs: Outputs) -> Iterator[Expiring]:
    for name in KUBECONFIGS.entries(outputs):
        yield Expiring(f"downstream.{name}.kubeconfig", partial(_kubeconfig_lifetime, outputs, name))
    for name, cluster in settings.downstream.items():
        if cluster.local_user and name in DEPLOY_TOKENS.entries(outputs):
            lifetime = partial(_deploy_token_lifetime, outputs, name, cluster.local_user)
            yield Expiring(f"downstream.{name}.deploy-token", lifetime)
    for name, text in RENEWALS.entries(outputs).items():
        if name.startswith("downstream.") and name.endswith(".join-command"):
            # Rancher replaces the token only as it expires. An empty lifetime gives no warning before then.
            expires = datetime.fromisoformat(text)
            yield Expiring(name, partial(known_lifetime, expires, expires))


async def _kubeconfig_lifetime(outputs: Outputs, cluster: str) -> tokens.Span:
    kubeconfig = KUBECONFIGS.of(outputs)[cluster]
    if not kubeconfig:  # a refresh empties one that Rancher generated, once its token has expired
        return tokens.EXPIRED_SPAN
    api, token = rancher_api(outputs), current_user(kubeconfig).get("token")
    if not token:
        return None
    # The token itself is tried first, because the API token may have expired too.
    works = await tokens.is_accepted(replace(api, token=token), CLUSTER_IDS.of(outputs)[cluster])
    return await token_lifetime(api, token) if works else tokens.EXPIRED_SPAN


async def _deploy_token_lifetime(outputs: Outputs, cluster: str, username: str) -> tokens.Span:
    """Log in as the deploy user, because Rancher shows a token to its own user only."""
    api = rancher_api(outputs)
    session = await login.log_in(api.host, api.ca, username, DEPLOY_PASSWORDS.of(outputs)[cluster])
    if session is None:
        raise NotReady(f"the password of {username} was changed by hand")
    try:
        return await token_lifetime(session, DEPLOY_TOKENS.of(outputs)[cluster])
    finally:
        await login.log_out(session)
