"""Provides the names, options and helpers that the parts of an AKS cluster share."""

import uuid
from dataclasses import dataclass
from typing import TypedDict

import pulumi_azure as azure
from pulumi import Input, Output, Resource, ResourceOptions

from .settings import AksSettings


class Placement(TypedDict):
    resource_group_name: Input[str]
    location: str
    tags: dict[str, str] | None


@dataclass(frozen=True, kw_only=True)
class Site:
    parent: Resource
    logical: str
    stem: Output[str]
    """The prefix of every physical name."""
    settings: AksSettings
    disposable: bool

    @property
    def child(self) -> ResourceOptions:
        return ResourceOptions(parent=self.parent)

    @property
    def stateful_child(self) -> ResourceOptions:
        return ResourceOptions(parent=self.parent, protect=not self.disposable, delete_before_replace=True)

    def group(self, part: str, name: Input[str]) -> azure.core.ResourceGroup:
        return azure.core.ResourceGroup(
            f"{self.logical}.{part}",
            name=name,
            location=self.settings.location,
            tags=self.settings.tags or None,
            opts=self.child,
        )

    def inside(self, group: azure.core.ResourceGroup, location: str | None = None) -> Placement:
        return Placement(
            resource_group_name=group.name, location=location or self.settings.location, tags=self.settings.tags or None
        )

    def grant(
        self, part: str, role: str, scope: Input[str], principal: Input[str], *, is_new: bool = True
    ) -> azure.authorization.Assignment:
        """Assign a role. `is_new` says that the principal is a managed identity that this component creates."""
        return azure.authorization.Assignment(
            f"{self.logical}.{part}",
            name=Output.concat(scope, role, principal).apply(lambda text: str(uuid.uuid5(uuid.NAMESPACE_URL, text))),
            scope=scope,
            role_definition_name=role,
            principal_id=principal,
            # Naming the type skips a lookup that fails while a new identity replicates through Entra ID.
            principal_type="ServicePrincipal" if is_new else None,
            opts=self.child,
        )
