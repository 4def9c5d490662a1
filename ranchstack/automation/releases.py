"""The Helm releases in a stack's state, and the steps that would put their objects back.

The provider's refresh reads only Helm's record of a release, so the engine never sees these objects.
"""

import base64
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ranchstack import probes
from ranchstack.probes.release_types import Compared, DriftedObject, NotCompared, Place
from ranchstack.program.layers.backups.outputs import SNAPSHOTS
from ranchstack.program.layers.downstream.outputs import DOWNSTREAM
from ranchstack.program.stacks import StackId

from . import values
from .masking import masked
from .ownership import is_ours
from .pulumi_cli.backend import Backend
from .pulumi_cli.engine import Engine, EngineError
from .pulumi_cli.markers import is_secret
from .pulumi_cli.state import Resource, StoredState, name_of
from .report import Diff, Step
from .resource_types import HELM_RELEASE
from .token_substitution import substitute_kubeconfigs

_DIGEST = re.compile(r"[0-9a-f]{40,}")


@dataclass(frozen=True, repr=False)
class Release:
    stack: StackId
    resource: Resource
    state: StoredState
    secrets: frozenset[str]
    """The pieces of its secret values, in the forms that a template may give them."""

    @property
    def urn(self) -> str:
        return str(self.resource["urn"])

    @property
    def name(self) -> str:
        return str(self.resource["inputs"]["name"])

    @property
    def namespace(self) -> str:
        return str(self.resource["inputs"]["namespace"])

    @property
    def kubeconfig(self) -> str:
        return str(self.state.provider_inputs(self.resource).get("kubeconfig", ""))

    def place(self, substitutes: Mapping[str, str]) -> Place:
        """Return where it is, with the substitute for its kubeconfig if there is one."""
        return Place(substitutes.get(self.kubeconfig, self.kubeconfig), self.namespace, self.name)

    def reveals(self, value: Any) -> bool:
        """Return whether `value` may contain one of its secret values, or a digest of one."""
        texts = list(_texts(value)) if self.secrets else []
        return any(_DIGEST.search(text) or any(secret in text for secret in self.secrets) for text in texts)

    def __str__(self) -> str:
        return f"the Helm release {self.namespace}/{self.name}"


@dataclass(frozen=True, repr=False)
class Comparison:
    release: Release
    revision: int | None = None
    """It is None if the cluster has no record of the release, which the engine's refresh reports."""
    version: str | None = None
    """The version of the chart in that revision."""
    objects: list[DriftedObject] = field(default_factory=list)
    error: str | None = None
    """Why its objects could not be compared."""
    refused: bool = False
    """Whether that was because the cluster refuses the kubeconfig."""

    @property
    def steps(self) -> list[Step]:
        return [_step(self.release, one) for one in self.objects]


def releases_in(backend: Backend, stacks: Sequence[StackId]) -> list[Release]:
    """Return the releases that our components installed in `stacks`, each after those that it depends on."""
    # These two install no release, and their states can be large. Any other layer's is read.
    encrypted = backend.encrypted_deployments(
        [stack for stack in stacks if stack.layer not in (SNAPSHOTS.layer, DOWNSTREAM.layer)]
    )
    encrypted = {stack: one for stack, one in encrypted.items() if any(map(_is_our_release, one["resources"]))}
    found = []
    for stack, deployment in backend.decrypt(encrypted).items():
        state = StoredState.of(deployment)
        for stored, resource in zip(encrypted[stack]["resources"], state.resources, strict=True):
            if _is_our_release(resource):
                secrets = _secret_texts(stored["inputs"], resource["inputs"])
                found.append(Release(stack, resource, state, frozenset(_forms(secrets))))
    return [release for release in found if release.kubeconfig]


def compare(backend: Backend, engine: Engine, releases: Sequence[Release]) -> list[Comparison]:
    """Compare each release's objects with its manifest. Nothing is written."""
    found = _compare(engine, releases, {})
    for stack in dict.fromkeys(one.release.stack for one in found if one.refused):
        refused = [one.release for one in found if one.refused and one.release.stack == stack]
        try:
            with substitute_kubeconfigs(backend, engine, stack, refused[0].state.resources) as substitutes:
                again = {one.release.urn: one for one in _compare(engine, refused, substitutes)}
        except EngineError:  # Rancher accepts no credential at all, and the stack's own run gives the fix
            continue
        # They stay marked, because a repair will need a substitute too.
        found = [replace(again[urn], refused=True) if (urn := one.release.urn) in again else one for one in found]
    return found


def _compare(engine: Engine, releases: Sequence[Release], substitutes: dict[str, str]) -> list[Comparison]:
    places = [release.place(substitutes) for release in releases]
    try:
        answers = engine.probe(probes.releases.compare, places) if places else []
    except EngineError as error:
        answers = [NotCompared(str(error)) for _ in places]

    def comparison(release: Release, answer: Compared | NotCompared) -> Comparison:
        if isinstance(answer, Compared):
            return Comparison(release, answer.revision, answer.version, answer.objects)
        reason = masked(answer.reason, {"kubeconfig": release.kubeconfig})
        error = f"The objects of {release} were not compared: {reason}."
        return Comparison(release, error=error, refused=answer.kubeconfig_refused)

    return list(map(comparison, releases, answers))


def _is_our_release(resource: Resource) -> bool:
    return resource["type"] == HELM_RELEASE and is_ours(resource["urn"])


def _step(release: Release, drifted: DriftedObject) -> Step:
    within, version = f"/{drifted.kind.lower()}/{drifted.name}", drifted.api_version
    return Step(
        "create" if drifted.missing else "update",
        f"kubernetes:{version if '/' in version else f'core/{version}'}:{drifted.kind}",
        name_of(release.resource) + within,
        release.urn + within,
        diffs=tuple(diff for change in drifted.changes for diff in _diffs(release, drifted.kind, *change)),
        effects=(f"puts back {drifted}, as {release} declares it",),
    )


def _diffs(release: Release, kind: str, steps: Sequence[Any], old: Any, new: Any) -> Iterator[Diff]:
    path = ""
    for step in steps:
        path = values.child(path, step) if isinstance(step, str) else f"{path}[{_index_text(step)}]"
    if (kind == "Secret" and steps[0] != "metadata") or release.reveals([old, new]):
        yield Diff(path, None if old is None else values.SECRET, values.SECRET)
    else:
        yield from values.differences(old, new, path)


def _index_text(step: Any) -> str:
    return str(step if isinstance(step, int) else step[1])


def _secret_texts(stored: Any, plain: Any) -> Iterator[str]:
    """Yield the values in `plain` that `stored`, its form in the state, marks as secret."""
    if is_secret(stored):
        yield from _texts(plain)
    elif isinstance(stored, dict):
        for key, item in stored.items():
            yield from _secret_texts(item, plain[key])
    elif isinstance(stored, list):
        for item, revealed in zip(stored, plain, strict=True):
            yield from _secret_texts(item, revealed)


def _forms(secrets: Iterator[str]) -> Iterator[str]:
    """Yield each in base64 and word by word, because a template may indent or fold a long text."""
    for secret in filter(None, secrets):
        yield base64.b64encode(secret.encode()).decode()
        for word in secret.split():
            yield from (word, json.dumps(word)[1:-1])


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
    elif value is not None:
        yield value if isinstance(value, str) else json.dumps(value)
