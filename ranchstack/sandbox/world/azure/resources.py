"""Stores the Azure resources that exist."""

from ..documents import Document
from . import ids
from .errors import AzureError


class Resources:
    def __init__(self) -> None:
        self._stored: dict[str, Document] = {}

    def find(self, resource_id: str) -> Document | None:
        return self._stored.get(resource_id.lower())

    def get(self, resource_id: str) -> Document:
        found = self.find(resource_id)
        if found is None:
            code = "ResourceGroupNotFound" if ids.type_of(resource_id).lower() == ids.GROUP else "ResourceNotFound"
            raise AzureError(404, code, f"'{resource_id}' could not be found.")
        return found

    def is_missing(self, resource_id: str) -> bool:
        """A resource in a group that was not created here is assumed to be the user's own, and to exist."""
        return self.find(resource_id) is None and self.find(ids.group_of(resource_id)) is not None

    def of_type(self, kind: str, within: str = "") -> list[Document]:
        return [found for found in self.within(within) if found["type"].lower() == kind]

    def within(self, scope: str) -> list[Document]:
        return [found for found in self._stored.values() if ids.is_within(found["id"], scope)]

    def store(self, resource: Document) -> None:
        self._stored[resource["id"].lower()] = resource

    def remove(self, scope: str) -> None:
        """Remove a resource and everything inside it."""
        for resource in self.within(scope):
            del self._stored[resource["id"].lower()]

    def view(self, resource: Document) -> Document:
        """Subnets and pools are resources of their own, and also show inside their parents."""
        inline: Document = {}
        if resource["type"].lower() == ids.NETWORK:
            inline["subnets"] = self.of_type(ids.SUBNET, resource["id"])
        if resource["type"].lower() == ids.CLUSTER:
            pools = self.of_type(ids.POOL, resource["id"])
            inline["agentPoolProfiles"] = [{**pool["properties"], "name": pool["name"]} for pool in pools]
        return {**resource, "properties": {**resource["properties"], **inline}}

    def everything(self) -> list[Document]:
        return [self.view(resource) for resource in self._stored.values()]


def new_resource(resource_id: str, body: Document) -> Document:
    properties = {**(body.get("properties") or {}), "provisioningState": "Succeeded"}
    name = resource_id.rpartition("/")[2]
    return {**body, "id": resource_id, "name": name, "type": ids.type_of(resource_id), "properties": properties}
