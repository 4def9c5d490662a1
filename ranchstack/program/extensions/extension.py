"""What a project's function is given. `import ranchstack.program` loads this, so it imports its types lazily."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from pulumi import Input, Output, ProviderResource, ResourceOptions

    from ranchstack.components.access import ClusterAccess, IngressPoint, NodeRole, RancherAccess, SnapshotTarget

    from ..config.settings import EnvironmentSettings
    from ..outputs import Publication
    from .part import ExtendedPart

T = TypeVar("T")


class Extension:
    """A layer that is ready, or one cluster's share of it, to which a project adds its own resources."""

    def __init__(self, extended: ExtendedPart) -> None:
        self._extended = extended

    @property
    def name(self) -> str:
        """The layer's name."""
        return self._extended.part.layer

    @property
    def cluster(self) -> str:
        """The cluster's name in a layer that has a part for each cluster, and empty in any other."""
        return self._extended.part.cluster or ""

    @property
    def environment(self) -> str:
        """The environment's name, such as `prod`."""
        return self._extended.wiring.environment.name

    @property
    def settings(self) -> EnvironmentSettings:
        """The environment's settings, without its secrets."""
        return self._extended.wiring.environment.settings

    @property
    def options(self) -> ResourceOptions:
        """Options that give a resource the layer's provider, and create it after the layer and destroy it before."""
        return self._extended.options()

    def provider(self, package: str) -> ProviderResource:
        """Return the layer's provider for a package such as `aws`. An invoke needs it, as it takes no `options`."""
        return self._extended.provider(package)

    def export(self, name: str, value: Input[Any]) -> None:
        """Add a stack output. In a layer that has a part for each cluster, it is a map by cluster."""
        self._extended.export(name, value)

    def output(self, name: str) -> Output[Any]:
        """Return one of this layer's own stack outputs, such as `oidcIssuerUrl`, or this cluster's entry in it."""
        return self._extended.output(name)

    async def read(self, publication: Publication[T], cluster: str | None = None) -> T:
        """Return what this layer or one that it depends on has published. Each field is an `Output`."""
        return await self._extended.read(publication, cluster)

    async def snapshots(self, source: str | None = None) -> SnapshotTarget:
        """Return the bucket, folder and key of a backup source, by default of this cluster."""
        from ..layers.backups.outputs import SNAPSHOTS

        return await self.read(SNAPSHOTS, source or self.cluster)

    async def management_cluster(self) -> ClusterAccess:
        from ..layers.cluster.outputs import MANAGEMENT

        return await self.read(MANAGEMENT)

    async def ingress(self) -> IngressPoint:
        """Return the management cluster's ingress controller."""
        from ..layers.cluster.outputs import INGRESS

        return await self.read(INGRESS)

    async def node_role(self) -> NodeRole:
        """Return the IAM role of an RKE2 management cluster's nodes."""
        from ..layers.cluster.outputs import NODE_ROLE

        return await self.read(NODE_ROLE)

    async def rancher(self) -> RancherAccess:
        from ..layers.rancher.outputs import RANCHER

        return await self.read(RANCHER)

    async def downstream_cluster(self) -> ClusterAccess:
        """Return this cluster's kubeconfig, and its id in Rancher as `identifier`."""
        from ..layers.downstream.outputs import DOWNSTREAM

        return await self.read(DOWNSTREAM, self.cluster)


Extend = Mapping[str, Callable[[Extension], Awaitable[None] | None]]
"""A project's functions, by the name of the layer that each extends."""
