"""What a layer needs in order to create things in Rancher."""

from collections.abc import Iterable

from pulumi import Input, ProviderResource

from ranchstack.components.access import RancherAccess
from ranchstack.components.rancher.provider import rancher_provider
from ranchstack.components.roles.settings import Grant
from ranchstack.program.stacks import Part
from ranchstack.program.wiring import Wiring

from .outputs import ROLE


def shared_provider(wiring: Wiring, part: Part, rancher: RancherAccess) -> ProviderResource:
    """Return the provider that the layer's parts share. Each is a process, and a hundred would not fit in memory."""
    return wiring.shared(
        f"{part.layer}.rancher2",
        lambda name: rancher_provider(name, url=rancher.url, ca=rancher.ca_certificate, token=rancher.token),
    )


async def custom_roles(wiring: Wiring, bindings: Iterable[Grant]) -> dict[str, Input[str]]:
    """Return the id of each custom role among those of `bindings`."""
    named = sorted({binding.role for binding in bindings}.intersection(wiring.environment.settings.custom_roles))
    return {name: (await wiring.read(ROLE, name)).id for name in named}
