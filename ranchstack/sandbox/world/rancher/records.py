"""Stores what Rancher keeps beside an RKE2 cluster: its control plane, and a record of each snapshot."""

from collections.abc import Awaitable, Callable

from ..documents import Document
from .collection import Caller, Collection


class _WithNotes(Collection):
    """`notes` are the stand-in's own. Tests may read them back, and the API does not show them."""

    root = "/v1"

    def show(self, stored: Document, caller: Caller | None) -> Document:
        return {key: value for key, value in stored.items() if key != "notes" or caller is None}


class ControlPlanes(_WithNotes):
    """Their notes list the operations that ran."""

    schema = "rke.cattle.io.rkecontrolplane"


class EtcdSnapshots(_WithNotes):
    """Their notes are the cluster's spec at the time. Deleting one leaves its file in the bucket."""

    schema = "rke.cattle.io.etcdsnapshot"
    writes = ("DELETE",)

    def __init__(self, after_deletion: Callable[[], Awaitable[None]]) -> None:
        super().__init__()
        self._after_deletion = after_deletion

    def of(self, cluster: Document) -> list[Document]:
        return self.where(labelSelector=f"rke.cattle.io/cluster-name={cluster['metadata']['name']}")

    async def delete(self, stored: Document) -> None:
        await super().delete(stored)
        await self._after_deletion()
