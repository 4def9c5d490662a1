"""Rancher's certificates and its API token."""

from collections.abc import Iterator
from functools import partial

from ranchstack.components.rancher import tokens
from ranchstack.components.rancher.api import RancherApi, TokenRefused
from ranchstack.program.health.expiry import Expiring, certificate_lifetime, served_lifetime
from ranchstack.program.outputs import Outputs

from .api import rancher_api
from .outputs import API_TOKEN, CA_CERTIFICATE, RANCHER_URL


def rancher_credentials(environment: str, outputs: Outputs) -> Iterator[Expiring]:
    if not API_TOKEN.is_in(outputs):
        return
    up = f"`ranchstack up {environment}`"
    if ca := CA_CERTIFICATE.of(outputs):
        yield Expiring("rancher.ca", partial(certificate_lifetime, ca), "Follow 'Change the CA' in docs/credentials.md")
    fix = f"Supply a new one and run {up} or, for ACME, see why cert-manager has not renewed it"
    yield Expiring("rancher.certificate", partial(served_lifetime, RANCHER_URL.of(outputs), ca), fix)
    fix = f"Create a new one in Rancher, set the secret rancherToken and run {up}"
    yield Expiring("rancher.api-token", partial(_own_token_lifetime, rancher_api(outputs)), fix)


async def token_lifetime(api: RancherApi, token: str) -> tokens.Span:
    """Return the lifetime of `token`, which must belong to the user that `api` signs in as."""
    return tokens.lifetime_of(await tokens.shown(api, tokens.name_of(token)))


async def _own_token_lifetime(api: RancherApi) -> tokens.Span:
    try:
        return await token_lifetime(api, api.token)
    except TokenRefused:
        return tokens.EXPIRED_SPAN
