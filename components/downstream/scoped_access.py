"""Creates a kubeconfig whose token works on one cluster only.

Rancher scopes the kubeconfigs that it generates only where the authorized endpoint is on, and the provider replaces an
expired one's token with an unscoped one. So the token is a resource of its own, and we write the text around it.
"""

from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any

import pulumi
import pulumi_rancher2 as rancher2
from pulumi import ComponentResource, Input, Output, ResourceOptions

from ..access import RancherAccess
from ..errors import NotReady
from ..outputs import after, resolved
from ..rancher import tokens
from ..rancher.api import RancherApi, TokenRefused
from ..rancher.renewal import Issued, Renewal
from ..readiness import until
from . import endpoints, kubeconfig
from .endpoints import Endpoint
from .token_descriptions import description_after

_IMMEDIATELY = tokens.EXPIRED + timedelta(seconds=1)
_TIMEOUT_SECONDS = 120


@dataclass(frozen=True)
class ScopedKubeconfig:
    text: Output[str]
    renew_from: datetime | None


async def scoped_kubeconfig(
    component: ComponentResource,
    name: str,
    cluster_name: str,
    cluster_id: Output[str],
    child: ResourceOptions,
    *,
    rancher: RancherAccess,
    last: Issued | None,
) -> ScopedKubeconfig:
    """Create the token and its kubeconfig, once the cluster is active. The token is renewed at half its lifetime."""
    api = await RancherApi.if_known(rancher)
    last = await _if_of_this_cluster(last, cluster_id)

    async def renewal_time(text: str) -> datetime | None:
        try:
            return await _renewal_time(api, text)
        except TokenRefused:  # the API token is invalid, but this one can still be tried
            token = kubeconfig.token_in(text)
            if api and token and not await tokens.is_accepted(replace(api, token=token), await resolved(cluster_id)):
                return tokens.EXPIRED
            raise

    renewal = Renewal(f"the kubeconfig of {cluster_name}", last, component)
    await renewal.decide(renewal_time)
    if last and not renewal.due and not kubeconfig.is_ours(last.secret):
        # A saved plan cannot contain the token that will replace this one.
        return ScopedKubeconfig(Output.secret(after(last.secret, component)), renewal.renew_from)
    former = kubeconfig.token_in(last.secret) if last else None
    token = rancher2.Token(
        f"{name}.kubeconfig-token",
        cluster_id=cluster_id,
        description=description_after(tokens.name_of(former or "")),
        ttl=await _ttl_seconds(api, component),
        # Pipelines and the gitops stacks use the old token until they next read the output.
        opts=child.merge(renewal.options("description", "ttl")).merge(ResourceOptions(retain_on_delete=True)),
    )
    direct = await _direct_endpoints(api, cluster_name, cluster_id, last, component)

    def text(values: list[str]) -> str:
        secret, *place = values
        return kubeconfig.written([endpoints.through_rancher(cluster_name, *place), *direct], secret)

    written: Output[str] = Output.all(token.token, cluster_id, rancher.url, rancher.ca_certificate).apply(text)
    whole: Output[str] = Output.secret(written)
    return ScopedKubeconfig(await renewal.result(whole, token, renewal_time), renewal.renew_from)


async def _if_of_this_cluster(last: Issued | None, cluster_id: Output[str]) -> Issued | None:
    """Return `last` unless the cluster was recreated. It then has another id, and there is nothing to renew."""
    if last is None or not await cluster_id.is_known():
        return None
    servers, path = [one.server for one in kubeconfig.endpoints_in(last.secret)], f"/{await resolved(cluster_id)}"
    return last if not servers or servers[0].endswith(path) else None


async def _renewal_time(api: RancherApi | None, text: str) -> datetime | None:
    token = kubeconfig.token_in(text)
    if token and kubeconfig.is_ours(text):
        return await tokens.renewal_time(api, tokens.name_of(token)) if api else None
    # One that Rancher generated is replaced at once, because its token may be unscoped.
    with suppress(NotReady, TokenRefused):
        if not text or (api and token and await tokens.renewal_time(api, tokens.name_of(token)) == tokens.EXPIRED):
            return tokens.EXPIRED
    return _IMMEDIATELY


async def _ttl_seconds(api: RancherApi | None, component: ComponentResource) -> Input[int]:
    """Return the lifetime of the tokens in Rancher's own kubeconfigs. A preview does not need to know it."""
    if api is None or pulumi.runtime.is_dry_run():
        unknown: Any = pulumi.UNKNOWN
        return Output.from_input(unknown)
    path = "/v3/settings/kubeconfig-default-token-ttl-minutes"
    setting = await until(
        "Rancher shows its settings", lambda: api.get(path), seconds=_TIMEOUT_SECONDS, resource=component
    )
    return int(float(setting.get("value") or setting["default"]) * 60)


async def _direct_endpoints(
    api: RancherApi | None, name: str, cluster_id: Output[str], last: Issued | None, component: ComponentResource
) -> list[Endpoint]:
    """Return the direct endpoints. A preview and a saved plan keep the last run's, so new nodes show no diff."""
    if last and (pulumi.runtime.is_dry_run() or last.renew == "later"):
        return kubeconfig.endpoints_in(last.secret)[1:]
    if api is None or not await cluster_id.is_known():
        return []
    known_id = await resolved(cluster_id)
    if pulumi.runtime.is_dry_run():
        with suppress(NotReady, TokenRefused):  # this run may be the one that repairs Rancher
            return await endpoints.direct(api, name, known_id)
        return []
    step = f"Rancher shows the endpoints of {name}"
    return await until(
        step, lambda: endpoints.direct(api, name, known_id), seconds=_TIMEOUT_SECONDS, resource=component
    )
