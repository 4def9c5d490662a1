"""Keeps the objects that a controller owns in a cluster equal to what it wants, without watching them."""

from ...documents import Document, dig
from ...kubernetes.api import Kind, KubernetesApi

Wanted = list[tuple[Kind, Document]]


class OwnedObjects:
    """It writes only when what is wanted changes, so it does not repair an object that someone else edits."""

    def __init__(self, api: KubernetesApi) -> None:
        self._api = api
        self._written: dict[tuple[Kind, str, str], Document] = {}

    async def apply(self, wanted: Wanted) -> None:
        bodies = {(kind, dig(body, "metadata", "namespace"), body["metadata"]["name"]): body for kind, body in wanted}
        for key in self._written.keys() - bodies.keys():
            await self._api.delete(key[0], self._written[key])
            del self._written[key]
        for key, body in bodies.items():
            if body != self._written.get(key):
                await (self._api.replace if key in self._written else self._api.create)(key[0], body)
                self._written[key] = body
