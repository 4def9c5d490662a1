"""Which stacks need not run, because a run could only repeat the last one. Whether they work is for `health` to say."""

import threading
from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from ranchstack.components.downstream.kubeconfig import token_in
from ranchstack.program.config.environment import Environment
from ranchstack.program.config.project import Project
from ranchstack.program.digests import upstream_digest
from ranchstack.program.fingerprint import fingerprints, resources_digest
from ranchstack.program.layers.downstream.outputs import DOWNSTREAM
from ranchstack.program.layers.rancher.outputs import RANCHER
from ranchstack.program.outputs import FINGERPRINTS, RENEWALS
from ranchstack.program.stacks import StackId, upstream_of

from .pulumi_cli.backend import Backend
from .pulumi_cli.engine import Engine, EngineError
from .pulumi_cli.state import name_of, outputs_of

Document = Mapping[str, Any]

# The history keeps whole seconds, and the engine saves the state once more after it has noted a run's end.
# Another run takes longer than this to reach its first change.
_LAST_SAVE = timedelta(seconds=3)
_HALF_DONE = ("delete", "pendingReplacement", "initErrors", "taint")
_FLAG = "pulumi.flag."


class Settled:
    """`deployments` are those of the stacks that may be spared, and `runs` their newest. Secrets are decrypted."""

    def __init__(
        self,
        backend: Backend,
        environment: Environment,
        deployments: Mapping[StackId, Document],
        runs: Mapping[StackId, Document],
        secrets: Mapping[str, str],
    ) -> None:
        self._backend, self._environment = backend, environment
        self._before: dict[StackId, Document] = {
            stack: outputs_of(deployment["resources"]) for stack, deployment in deployments.items()
        }
        self._after: dict[StackId, Document] = {}
        self._reading = threading.Lock()
        recorded = [stack for stack in deployments if self._record(stack)]
        recorded = recorded if recorded and _may_skip(environment) else []
        now = fingerprints(environment, recorded, secrets) if recorded else {}
        alike = [stack for stack in recorded if is_as_recorded(deployments[stack], self._record(stack), now[stack])]
        self._spared = {stack for stack in alike if was_left_by(runs[stack], deployments[stack])}

    def spares(self, stack: StackId, ran: Collection[StackId] = ()) -> bool:
        """`ran` are the stacks whose outputs may have changed since we looked."""
        if stack not in self._spared:
            return False
        upstream = [self._published(one, one in ran) for one in upstream_of(stack, self._environment.settings)]
        return bool(self._record(stack)["upstream"] == upstream_digest(stack, upstream))

    def may_run(self, stacks: Sequence[StackId]) -> list[StackId]:
        """Of `stacks`, which are in dependency order: those that will run, and those that their outputs may reach."""
        found: list[StackId] = []
        for stack in stacks:
            if not self.spares(stack) or set(upstream_of(stack, self._environment.settings)) & set(found):
                found.append(stack)
        return found

    def run_those_with_dead_tokens(self, engine: Engine, running: Collection[StackId]) -> None:
        """A token can be deleted before it is due, and the stack that made it must run before one that uses it."""
        rancher, downstream = (StackId(self._environment.name, one.layer) for one in (RANCHER, DOWNSTREAM))
        users = [stack for stack in running if downstream in (stack, *stack.may_need())]
        if downstream in users and self._environment.settings.installed_rancher is None:
            self._spared.discard(rancher)  # someone else may have upgraded it, which that stack's guard finds out
        if not users or not {rancher, downstream} & self._spared:
            return
        access = {field: self._published(rancher, False).get(key) for field, key in RANCHER.keys.items()}
        clusters = {field: self._published(downstream, False).get(key, {}) for field, key in DOWNSTREAM.keys.items()}
        held = [[access["token"], None]] + [
            [token, clusters["identifier"][stack.cluster]]
            for stack in users
            if (token := token_in(clusters["kubeconfig"].get(stack.cluster, "")))
        ]
        try:
            dead = engine.probe("tokens", "refused", url=access["url"], ca=access["ca_certificate"], held=held)
        except EngineError:  # Rancher is down, and its own stack's checks say why
            dead = [access["token"]]
        if dead:
            self._spared -= {rancher, downstream}

    def _record(self, stack: StackId) -> Document:
        return dict(self._before[stack].get(FINGERPRINTS.name, {}).get(str(stack), {}))

    def _published(self, stack: StackId, ran: bool) -> Document:
        known = self._after if ran else self._before
        with self._reading:
            if stack not in known:
                known[stack] = self._backend.outputs(stack, show_secrets=True)
        return known[stack]


def is_as_recorded(deployment: Document, record: Document, inputs: Mapping[str, str]) -> bool:
    """Whether the stack has the `inputs` and the resources of its last whole run, and nothing left to do."""
    resources = deployment["resources"]
    held = resources_digest((one["type"], name_of(one), bool(one.get("protect"))) for one in resources)
    half_done = deployment.get("pending_operations") or any(one.get(mark) for one in resources for mark in _HALF_DONE)
    renewals = map(datetime.fromisoformat, outputs_of(resources).get(RENEWALS.name, {}).values())
    due = any(time <= datetime.now(UTC) for time in renewals)
    return {**inputs, "resources": held}.items() <= record.items() and not half_done and not due


def was_left_by(run: Document, deployment: Document) -> bool:
    """Whether the state is that of `run`, a whole update that passed the policies. A killed run is in no history."""
    flags = {key.removeprefix(_FLAG) for key in run.get("environment", {}) if key.startswith(_FLAG)}
    whole = "policy-pack" in flags and not any(flag.startswith(("target", "exclude")) for flag in flags)
    if (run.get("kind"), run.get("result"), whole) != ("update", "succeeded", True):
        return False
    began, ended = (datetime.fromisoformat(run[field]) for field in ("startTime", "endTime"))
    return began <= datetime.fromisoformat(deployment["manifest"]["time"]) <= ended + _LAST_SAVE


def _may_skip(environment: Environment) -> bool:
    project = Project.around(environment.folder)
    return not project.has_own_code and not (project.exists and project.written(environment.name).imports_esc)
