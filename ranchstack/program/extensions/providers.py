"""The providers that a layer offers to a project's own resources.

Each provider is a process. So a layer offers functions, which are called on first use and prefer a provider that the
layer has already.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING

from pulumi import ProviderResource, ResourceOptions

from ranchstack.components.access import ClusterAccess, RancherAccess

from ..outputs import Publication
from ..stacks import Part

if TYPE_CHECKING:
    from ..wiring import Wiring

Providers = Mapping[str, Callable[[], ProviderResource]]
"""For each package, such as `aws`, a function that returns its provider."""


def cloud(wiring: "Wiring", part: Part, package: str, create: Callable[[], ResourceOptions]) -> Providers:
    """Offer the part's provider for a cloud. If the part has none, `create` returns options that hold one."""

    def provider() -> ProviderResource:
        if found := wiring.providers.get(f"{part}.{package}"):
            return found
        created = create().providers
        assert isinstance(created, Sequence)
        first: ProviderResource = created[0]
        return first

    return {package: provider}


def kubernetes(wiring: "Wiring", part: Part, cluster: Publication[ClusterAccess], name: str | None = None) -> Providers:
    """Offer a provider for the cluster that the part is or runs on.

    The layer's own takes over an object that exists. With that one, renaming a resource would take over its object
    under the new name, and then delete it under the old one.
    """

    def provider() -> ProviderResource:
        from ranchstack.components.kube.resources import kubernetes_provider

        return kubernetes_provider(f"{part}.extension.kubernetes", wiring.published(cluster, name), upsert=False)

    return {"kubernetes": provider}


def rancher2(wiring: "Wiring", part: Part, rancher: Publication[RancherAccess]) -> Providers:
    """Offer the layer's shared provider. A part's own can only bootstrap, or is the old release that RKE1 needs."""

    def provider() -> ProviderResource:
        from ..layers.rancher.consumers import shared_provider

        return shared_provider(wiring, part, wiring.published(rancher))

    return {"rancher2": provider}


def unconfigured(wiring: "Wiring", part: Part) -> Providers:
    """Offer the providers that need no settings. Every layer has them, because default providers are off."""

    def provider(package: str) -> ProviderResource:
        found = _of_part(wiring, part, package)
        return found or wiring.shared(f"{part.layer}.{package}", import_module(f"pulumi_{package}").Provider)

    return {package: partial(provider, package) for package in ("random", "tls")}


def _of_part(wiring: "Wiring", part: Part, package: str) -> ProviderResource | None:
    names = [name for name in wiring.providers if name.startswith(f"{part}.") and name.endswith(f".{package}")]
    return wiring.providers[min(names, key=lambda name: (len(name), name))] if names else None
