"""Records what happens to RKE2 clusters, so that a test can check the order. Rancher has no such log."""

import time
from typing import Literal

from ..documents import Document


class Events:
    def __init__(self) -> None:
        self.all: list[Document] = []

    def add(self, cluster: Document, event: Literal["written", "applied", "snapshot"]) -> None:
        self.all.append({"cluster": cluster["metadata"]["name"], "event": event, "at": time.time()})
