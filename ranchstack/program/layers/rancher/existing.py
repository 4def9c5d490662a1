"""Checks an existing Rancher, and publishes its address and token."""

from contextlib import suppress

import pulumi
from pulumi import Output

from ranchstack.components import NotReady, RancherAccess, Refused
from ranchstack.components.rancher.api import RancherApi
from ranchstack.components.rancher.existing import ExistingRancherSettings
from ranchstack.components.rancher.existing_check import require_version
from ranchstack.components.readiness import until
from ranchstack.program.config.inputs import UNDECRYPTED
from ranchstack.program.wiring import Wiring

from .inputs import RancherInputs
from .outputs import RANCHER, RANCHER_VERSION


async def publish(wiring: Wiring, existing: ExistingRancherSettings) -> RancherAccess:
    environment = wiring.environment
    token, version = environment.secrets["rancherToken"].strip(), environment.settings.versions.rancher
    assert version
    ca = environment.inputs_of(RancherInputs).existing_ca
    access = RancherAccess(url=existing.url, token=Output.secret(token), ca_certificate=ca)
    if token != UNDECRYPTED:
        # Checked first, because an HTTP library that refuses a header quotes it.
        if ":" not in token or not token.isascii() or not token.isprintable():
            raise Refused.because("rancherToken", "is not a bearer token. Give it whole, as token-xxxxx:secret.")
        await _check(await RancherApi.of(access), version, existing)
    wiring.export(RANCHER_VERSION, version)
    wiring.publish(RANCHER, access)
    return access


async def _check(api: RancherApi, version: str, existing: ExistingRancherSettings) -> None:
    if pulumi.runtime.is_dry_run():
        with suppress(NotReady):  # a preview can do without it
            await require_version(api, version)
        return
    stack = pulumi.runtime.get_root_resource()
    assert stack
    step = f"Rancher answers at {existing.url}"
    await until(step, lambda: require_version(api, version), seconds=existing.ready_timeout_seconds, resource=stack)
