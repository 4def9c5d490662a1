"""What may not be deleted or replaced without consent that names it, and what destroy keeps."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from ranchstack.components.errors import Problem, Refused
from ranchstack.program.layers import StackId

from .backend import Backend
from .report import LayerReport
from .state import State, name_of

_RKE2_CLUSTER = "rancher2:index/clusterV2:ClusterV2"
# Besides whatever is protected: these hold data, or an address that others rely on.
_STATEFUL_TYPES = (
    "aws:ec2/instance:Instance",
    "aws:lb/loadBalancer:LoadBalancer",
    "aws:s3/bucket:Bucket",
    "azure:containerservice/kubernetesCluster:KubernetesCluster",
    "azure:containerservice/kubernetesClusterNodePool:KubernetesClusterNodePool",
    "azure:network/publicIp:PublicIp",
    "azure:operationalinsights/analyticsWorkspace:AnalyticsWorkspace",
    "rancher2:index/cluster:Cluster",
    _RKE2_CLUSTER,
)
# Retained, they hold server tokens or the key to them.
_TOKEN_TYPES = ("aws:kms/key:Key", "aws:ssm/parameter:Parameter", "azure:keyvault/secret:Secret")
_RANCHER_RELEASE = "rancher.rancher"
_BUCKET = "backups.bucket"


@dataclass(frozen=True)
class Held:
    """A resource in a stack's state."""

    stack: StackId
    state: Mapping[str, Any]

    @property
    def name(self) -> str:
        return name_of(self.state)

    @property
    def protected(self) -> bool:
        return bool(self.state.get("protect"))

    @property
    def retained(self) -> bool:
        return bool(self.state.get("retainOnDelete"))

    @property
    def stateful(self) -> bool:
        return self.protected or self.state["type"] in _STATEFUL_TYPES or self.name == _RANCHER_RELEASE

    def __str__(self) -> str:
        return f"{self.state['type'].rpartition(':')[2]} {self.state.get('id')}"


class Protection:
    """The state of some stacks before a run, and the consent given for that run."""

    def __init__(self, backend: Backend, states: Mapping[StackId, State], allow: Collection[str]) -> None:
        self._backend, self._allow = backend, set(allow)
        self._held = [Held(stack, state) for stack, resources in states.items() for state in resources]

    def guarded(self, *, disposable: bool) -> list[Held]:
        return [held for held in self._held if held.protected or (held.stateful and not disposable)]

    def require_consent_to_update(self, fates: Mapping[str, str], *, disposable: bool) -> None:
        """`fates` says, by name, which resources `up` would "delete" or "replace"."""
        self._require([(held, fates[held.name]) for held in self.guarded(disposable=disposable) if held.name in fates])

    def require_consent_to_destroy(self) -> None:
        self._require([(held, "delete") for held in self._held if held.protected and not held.retained])

    def _require(self, doomed: list[tuple[Held, str]]) -> None:
        if problems := [
            Problem(
                held.name,
                f"this would {fate} {held} in {held.stack}.{self._token_at_stake(held)} "
                f"If you mean it, add `--allow {held.name}`.",
            )
            for held, fate in doomed
            if held.name not in self._allow
        ]:
            raise Refused(problems)

    def _token_at_stake(self, held: Held) -> str:
        stored = f"{held.name.removesuffix('.cluster')}.server-token."
        if held.state["type"] != _RKE2_CLUSTER or any(other.name.startswith(stored) for other in self._held):
            return ""
        return " No store has its server token, which its snapshots need: see docs/server-tokens.md."

    def stays_in_state(self, stack: StackId) -> bool:
        """Destroy keeps a protected bucket in the state too, so that the next `up` finds it."""
        return any(held.stack == stack and held.protected and held.name not in self._allow for held in self._held)

    def let_go_of_retained(self) -> None:
        """Destroy only forgets these. A new cluster must not find the token store of the one before."""
        self._allow |= {held.name for held in self._held if held.retained and held.name != _BUCKET}

    def kept(self, stack: StackId) -> list[str]:
        retained = (held for held in self._held if held.stack == stack and held.retained)
        listed = ("kubernetes:", *_TOKEN_TYPES)
        return [f"{held.name}: {held}" for held in retained if held.stateful or held.state["type"].startswith(listed)]

    @contextmanager
    def lifted(self, *, restore: bool = True) -> Iterator[None]:
        """Unprotect the named resources and no others. Any that outlive the run are protected again."""
        named = [held for held in self._held if held.protected and held.name in self._allow]
        try:
            self._mark(named, protect=False)
            yield
        finally:
            self._mark(named if restore else [], protect=True)

    def _mark(self, resources: list[Held], *, protect: bool) -> None:
        for stack in dict.fromkeys(held.stack for held in resources):
            urns = {held.state["urn"] for held in resources if held.stack == stack}
            with self._backend.editing(stack) as deployment:
                for state in deployment["resources"]:
                    if state["urn"] in urns and not state.get("delete"):
                        state["protect"] = protect


def fates(plan: Iterable[LayerReport]) -> dict[str, str]:
    return {
        step.name: step.operation for layer in plan for step in layer.steps if step.operation in ("delete", "replace")
    }
