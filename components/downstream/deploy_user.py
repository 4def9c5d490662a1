"""Creates a local Rancher user for pipelines, with a token."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from datetime import datetime

import pulumi
import pulumi_rancher2 as rancher2
import pulumi_random as random
from pulumi import ComponentResource, Output, ResourceOptions

from ..outputs import after, resolved
from ..providers import random_options
from ..rancher import login, tokens
from ..rancher.api import RancherApi
from ..rancher.renewal import Issued, Renewal


@dataclass(frozen=True, kw_only=True)
class DeployUser:
    user_id: Output[str]
    password: Output[str]
    token: Output[str]
    """A token that is scoped to the cluster."""
    renew_from: datetime | None = None
    """When `up` starts to renew the token."""


async def deploy_user(
    component: ComponentResource,
    name: str,
    username: str,
    cluster_id: Output[str],
    child: ResourceOptions,
    *,
    api: RancherApi | None,
    last: Issued | None,
) -> DeployUser:
    """Create the user and its token. `api` is None in a preview that has no Rancher to ask."""
    password = random.RandomPassword(
        f"{name}.deploy-password", length=32, special=False, opts=random_options(component, name)
    ).result
    user = rancher2.User(f"{name}.deploy-user", name=username, username=username, password=password, opts=child)
    may_sign_in = rancher2.GlobalRoleBinding(
        f"{name}.deploy-sign-in",
        name=f"{username}-user-base",
        global_role_id="user-base",
        user_id=user.id,
        opts=child.merge(ResourceOptions(delete_before_replace=True)),
    )

    async def as_recorded(token: str) -> datetime | None:
        """Return the recorded renewal time if the token still works. This needs no login, so most runs make none."""
        known = api and await cluster_id.is_known()
        if api and known and not await tokens.is_accepted(replace(api, token=token), await resolved(cluster_id)):
            return tokens.EXPIRED
        # If no time is recorded, this run looks it up and the next run renews the token.
        return last.renew_from if last else None

    async def as_shown(token: str) -> datetime | None:
        assert api
        return await _renewal_time(api, username, await resolved(password), token)

    renewal = Renewal(f"the token of {username}", last, component)
    await renewal.decide(as_recorded)
    if renewal.due and api and not pulumi.runtime.is_dry_run():
        # The provider logs in as the user, and would fail the whole run.
        async with _session(api, username, await resolved(password, may_sign_in)) as session:
            renewal.due = session is not None
    # A plain Token would belong to whoever the provider signs in as.
    token = rancher2.CustomUserToken(
        f"{name}.deploy-token",
        username=after(user.username, may_sign_in),
        password=password,
        cluster_id=cluster_id,
        description=f"Deployments, after {tokens.name_of(last.secret)}" if last and renewal.due else "Deployments",
        opts=child.merge(renewal.options("description")).merge(
            ResourceOptions(
                # Rancher caps the lifetime, and the provider would replace the token because of that difference.
                ignore_changes=["ttl"],
                # Pipelines use the old token until they next read the output. Rancher deletes it with its user.
                retain_on_delete=True,
            )
        ),
    )
    secret = await renewal.result(token.token, token, as_shown)
    return DeployUser(user_id=user.id, password=password, token=secret, renew_from=renewal.renew_from)


async def _renewal_time(api: RancherApi, username: str, password: str, token: str) -> datetime | None:
    """Log in to look up the token. Only its own user can see a token, and a scoped one cannot look itself up."""
    async with _session(api, username, password) as session:
        return await tokens.renewal_time(session, tokens.name_of(token)) if session else None


@asynccontextmanager
async def _session(api: RancherApi, username: str, password: str) -> AsyncIterator[RancherApi | None]:
    """Yield a session of the user, or warn and yield None if the login fails."""
    try:
        session = await login.log_in(api.host, api.ca, username, password)
        cause = "its password was changed by hand. Set it back"
    except login.LoginBlocked as blocked:
        session, cause = None, str(blocked)
    if session is None:
        pulumi.log.warn(f"The token of {username} cannot be renewed: {cause}.")
    try:
        yield session
    finally:
        if session:
            await login.log_out(session)
