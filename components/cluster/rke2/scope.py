"""Provides the names and resource options that the parts of an RKE2 cluster share."""

from dataclasses import dataclass

from pulumi import ComponentResource, Output, ResourceOptions

from ...naming import physical_name


@dataclass(frozen=True)
class Scope:
    """The parent and the naming rules of one cluster's resources."""

    parent: ComponentResource
    name: str
    prefix: Output[str]
    disposable: bool

    def logical(self, part: str) -> str:
        return f"{self.name}.{part}"

    def physical(self, *parts: str, limit: int = 64) -> Output[str]:
        return self.prefix.apply(lambda prefix: physical_name(prefix, *parts, limit=limit))

    def tags(self, *parts: str) -> dict[str, Output[str]]:
        return {"Name": self.physical(*parts)}

    @property
    def child(self) -> ResourceOptions:
        return ResourceOptions(parent=self.parent)

    @property
    def deleted_first(self) -> ResourceOptions:
        """Return the options for a resource with a fixed name, whose replacement cannot be created first."""
        return ResourceOptions(parent=self.parent, delete_before_replace=True)

    @property
    def protected(self) -> ResourceOptions:
        return ResourceOptions(parent=self.parent, protect=not self.disposable)

    @property
    def kept(self) -> ResourceOptions:
        return self.protected.merge(ResourceOptions(retain_on_delete=not self.disposable))
