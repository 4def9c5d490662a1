"""The base class of a layer's health checks, with the default for a layer that has none of its own."""

from collections.abc import AsyncIterator, Callable, Mapping
from functools import partial
from typing import TypeVar

from ranchstack.components.kube.reader import Reader

from ..outputs import Outputs
from .releases import installed_symptoms
from .symptoms import Subject, Symptom, Verdict

Check = AsyncIterator[Symptom | None]
"""One check yields what it finds. If it raises `KeyError`, an output is missing and the part is not fully deployed."""
ClusterCheck = Callable[[Reader], Check]

H = TypeVar("H", bound="LayerHealth")

TIMEOUT_SECONDS = 30


class LayerHealth:
    """A layer's health checks. To have its own, a layer names a subclass `HEALTH` in its module `health`.

    Each check runs once: it reports, and waits for nothing.
    """

    def __init__(self, environment: str, outputs: Outputs, layers: Mapping[str, "LayerHealth"]) -> None:
        self.environment = environment
        self.outputs = outputs
        """The outputs of the checked stacks and of those that they read, with secrets."""
        self._layers = layers

    def checks(self, subject: Subject) -> list[Check]:
        """Return the checks of one part, which run concurrently. The default checks its releases and Deployments."""
        if not subject.installed:
            return []
        return self.in_host(subject, partial(installed_symptoms, installed=subject.installed))

    def in_host(self, subject: Subject, check: ClusterCheck) -> list[Check]:
        """Return `check`, connected to the cluster that hosts `subject`."""
        host = subject.host
        connected = self._layers[host.layer].in_cluster(host.cluster, check) if host else None
        return [connected] if connected else []

    def in_cluster(self, name: str | None, check: ClusterCheck) -> Check | None:
        """Return `check`, connected to this layer's cluster `name`. Only a layer that has clusters overrides it."""
        return None

    def other(self, layer: type[H]) -> H:
        """Return another layer's checks, to share what they have asked already."""
        return next(found for found in self._layers.values() if isinstance(found, layer))

    def up_command(self, *flags: str) -> str:
        return f"`{' '.join(['ranchstack up', self.environment, *flags])}`"


def not_checked(verdict: Verdict, error: Exception) -> Symptom:
    reason = str(error) or f"there was no answer in {TIMEOUT_SECONDS} s"
    fix = "If only this machine cannot reach it, check from one that can."
    return Symptom(verdict, f"it could not be checked: {reason}", fix)
