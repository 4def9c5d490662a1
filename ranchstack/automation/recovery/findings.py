"""What is half done in one stack. Looking changes nothing: each finding carries its own repair."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from ranchstack import probes
from ranchstack.program.layers.rancher.outputs import API_TOKEN
from ranchstack.program.stacks import StackId

from ..pulumi_cli.engine import Engine, EngineError
from ..pulumi_cli.state import Pending, Resource, StoredState, name_of
from ..rancher_credentials import provider_api
from ..resource_types import (
    ACCESS_KEY,
    BOOTSTRAP,
    BUCKET,
    CLOUD_CREDENTIAL,
    CLUSTER,
    CLUSTER_BINDING,
    CLUSTER_V2,
    HELM_RELEASE,
    RANCHER_USER,
)

# A second create of these would fail, and their ids follow from their inputs.
_IDS = {
    BUCKET: "{bucket}",
    "aws:iam/user:User": "{name}",
    "aws:iam/role:Role": "{name}",
    "aws:iam/instanceProfile:InstanceProfile": "{name}",
    CLUSTER_V2: "fleet-default/{name}",
    CLUSTER_BINDING: "{clusterId}:{name}",
}
# Rancher generates the ids of these, so they are looked up by name.
_IN_RANCHER = {
    CLOUD_CREDENTIAL: ("cloudcredentials", "name"),
    CLUSTER: ("clusters", "name"),
    RANCHER_USER: ("users", "username"),
}
# Creating these again overwrites the first attempt, or they exist only in the state.
_REPEATABLE = (
    "kubernetes:",
    "random:",
    "tls:",
    "pulumi:",
    "aws:s3/",
    "aws:iam/userPolicy:",
    "aws:iam/rolePolicy",
    "rancher2:index/clusterSync:",
    BOOTSTRAP,
)


@dataclass(frozen=True)
class Finding:
    stack: StackId
    kind: str
    """It is lock, pendingOperation, helmRelease, bootstrap or protection."""
    what: str
    cure: str
    by_hand: bool = False
    """Whether a person still has to act, whatever `recover` does."""
    repair: Callable[[], object] | None = field(default=None, repr=False)
    record: Resource | None = field(default=None, repr=False)
    """The URN and id under which a pending create goes into the state."""
    reread: str | None = None
    """The URN of a resource to refresh."""

    def to_json(self) -> dict[str, Any]:
        return {
            "stack": str(self.stack),
            "kind": self.kind,
            "what": self.what,
            "cure": self.cure,
            "byHand": self.by_hand,
        }


@dataclass(frozen=True)
class Examination:
    stack: StackId
    state: StoredState
    engine: Engine

    def findings(self) -> Iterator[Finding]:
        yield from map(self._pending, self.state.pending)
        unrecorded = [one.resource for one in self.state.pending if one.kind == "creating"]
        for resource in [*self.state.resources, *unrecorded]:
            if resource["type"] == HELM_RELEASE:
                yield from self._stuck_release(resource, recorded=resource not in unrecorded)
        yield from self._lost_bootstrap(unrecorded)

    def _pending(self, pending: Pending) -> Finding:
        resource, kind = pending.resource, pending.resource["type"]
        found = partial(Finding, self.stack, "pendingOperation", f"{name_of(resource)} was left {pending.kind}")
        if pending.kind in ("updating", "deleting") and not kind.startswith((BOOTSTRAP, "pulumi:")):
            return found("Read it again, to learn how far that got.", reread=resource["urn"])
        if pending.kind != "creating" or (kind.startswith(_REPEATABLE) and kind not in _IDS):
            return found("Forget the attempt. The next `up` repeats it.")
        if kind == ACCESS_KEY:
            return self._unrecorded_keys(resource, found)
        if kind not in _IDS and kind not in _IN_RANCHER:
            fix = (
                f"Forget the attempt, and look for it yourself ({kind}). If it exists, delete it or list it in `adopt`."
            )
            return found(fix, by_hand=True)
        if ids := self._possible_ids(resource):
            record = {"urn": resource["urn"], "id": ids[0]}
            return found(f"Record it as {ids[0]} if that exists.", record=record, reread=resource["urn"])
        return found("Forget the attempt, which created nothing.")

    def _possible_ids(self, resource: Resource) -> list[str]:
        if resource["type"] in _IDS:
            return [_IDS[resource["type"]].format_map(resource["inputs"])]
        api, (collection, key) = provider_api(self.state.provider_inputs(resource)), _IN_RANCHER[resource["type"]]
        ids = self.engine.probe(probes.leftovers.rancher_ids, api, collection, key, resource["inputs"][key])
        return [one for one in ids if one not in self.state.ids()]

    def _unrecorded_keys(self, resource: Resource, found: Callable[..., Finding]) -> Finding:
        provider = self.state.provider_inputs(resource)
        roles = provider.get("assumeRoles") or [{}]
        role = (json.loads(roles) if isinstance(roles, str) else roles)[0].get("roleArn")
        owner = resource["inputs"]["user"], provider["region"], role
        keys = [key for key in self.engine.probe(probes.leftovers.access_keys, *owner) if key not in self.state.ids()]
        if not keys:
            return found("Forget the attempt, which created nothing.")
        return found(
            f"Delete the key {', '.join(keys)}, whose secret nobody has.",
            repair=lambda: [self.engine.probe(probes.leftovers.delete_access_key, *owner, key) for key in keys],
        )

    def _stuck_release(self, release: Resource, *, recorded: bool) -> Iterator[Finding]:
        inputs = release["inputs"]
        place = self.state.provider_inputs(release)["kubeconfig"], inputs["namespace"]
        found, title = (
            partial(Finding, self.stack, "helmRelease"),
            f"Helm release {inputs['namespace']}/{inputs['name']}",
        )
        try:
            statuses = self.engine.probe(probes.leftovers.helm_records, *place, inputs["name"])
        except EngineError as error:
            yield found(
                f"{title} cannot be read: {error}", "Run `recover` again once its cluster answers.", by_hand=True
            )
            return
        # Helm takes over objects that carry its release's name, so only its records have to go.
        if stuck := {name: status for name, status in statuses.items() if status.startswith("pending") or not recorded}:
            yield found(
                f"{title} is {', '.join(stuck.values())}" + ("" if recorded else ", and not in the state"),
                "Delete Helm's record of that attempt. What runs stays, and the next `up` takes it over.",
                repair=lambda: self.engine.probe(probes.leftovers.delete_helm_records, *place, list(stuck)),
            )

    def _lost_bootstrap(self, unrecorded: list[Resource]) -> Iterator[Finding]:
        def has(resources: list[Resource], kind: str) -> bool:
            return any(resource["type"] == kind for resource in resources)

        resources = self.state.resources
        logged_in = any(API_TOKEN.is_in(one.get("outputs", {})) for one in resources) or has(unrecorded, BOOTSTRAP)
        if logged_in and has(resources, "ranchstack:index:Rancher") and not has(resources, BOOTSTRAP):
            fix = (
                "The next `up` logs in with the admin password that is in the state, or with the secret adminPassword."
            )
            yield Finding(self.stack, "bootstrap", "Rancher's first login is not in the state", fix)
