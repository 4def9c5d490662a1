"""Finds the stacks that need not run, because a run could only repeat the last one. `health` checks that they work."""

import threading
from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from ranchstack import probes
from ranchstack.components.downstream.kubeconfig import token_in
from ranchstack.program.config.environment import Environment
from ranchstack.program.config.project import Project
from ranchstack.program.config.written import secret_paths
from ranchstack.program.digests import upstream_digest
from ranchstack.program.fingerprint import EXTENSIONS, fingerprints, resources_digest
from ranchstack.program.layers.downstream.outputs import CLUSTER_IDS, DOWNSTREAM, KUBECONFIGS
from ranchstack.program.layers.rancher.outputs import API_TOKEN, CA_CERTIFICATE, RANCHER, RANCHER_URL
from ranchstack.program.outputs import FINGERPRINTS, RENEWALS, Outputs
from ranchstack.program.stacks import Part, StackId, upstream_of

from .pulumi_cli.backend import Backend
from .pulumi_cli.engine import Engine, EngineError
from .pulumi_cli.state import is_half_done, name_of, outputs_of

Document = Mapping[str, Any]

# The history keeps whole seconds, and the engine saves the state once more after it has noted a run's end.
# Another run takes longer than this to reach its first change.
_LAST_SAVE = timedelta(seconds=3)
_FLAG = "pulumi.flag."


class Skipping:
    """Decides which stacks of one `preview` or `up` are skipped."""

    def __init__(
        self,
        backend: Backend,
        engine: Engine,
        environment: Environment,
        deployments: Mapping[StackId, Document],
        runs: Mapping[StackId, Document],
        secrets: Mapping[str, str],
    ) -> None:
        """`deployments` are those of the stacks that may be skipped, and `runs` their newest. Secrets are decrypted."""
        self._backend, self._engine, self._environment = backend, engine, environment
        self._before: dict[StackId, Outputs] = {
            stack: outputs_of(deployment["resources"]) for stack, deployment in deployments.items()
        }
        self._after: dict[StackId, Outputs] = {}
        self._reading = threading.Lock()
        self._extensions_read: dict[StackId, Collection[Part]] = {}
        recorded = [stack for stack in deployments if self._record(stack)]
        now = fingerprints(environment, recorded, secrets) if recorded else {}
        unchanged = {
            stack: deployments[stack]
            for stack in recorded
            if _is_as_recorded(deployments[stack], self._record(stack), now[stack])
            and _is_result_of(runs[stack], deployments[stack])
        }
        self._skipped = self._with_unchanged_code(unchanged) if unchanged else set()

    def skips(self, stack: StackId, ran: Collection[StackId] = ()) -> bool:
        """Return whether `stack` need not run. `ran` are the stacks whose outputs may have changed in this run."""
        if stack not in self._skipped or self._has_new_input_for_extensions(stack, ran):
            return False
        upstream = [self._outputs(one, ran=one in ran) for one in upstream_of(stack, self._environment.settings)]
        return self._record(stack)["upstream"] == upstream_digest(stack, upstream)

    def may_run(self, stacks: Sequence[StackId]) -> list[StackId]:
        """Return those of `stacks` that will run, and those that their outputs may reach. Keep the dependency order."""
        found: list[StackId] = []
        for stack in stacks:
            read = [self._stack_of(part.layer) for part in self._extensions_read.get(stack, ())]
            if not self.skips(stack) or {*upstream_of(stack, self._environment.settings), *read} & set(found):
                found.append(stack)
        return found

    def run_those_with_refused_tokens(self, running: Collection[StackId]) -> None:
        """Do not skip the stacks that create Rancher's tokens, if one that `running` needs was deleted or expired."""
        rancher, downstream = self._stack_of(RANCHER.layer), self._stack_of(DOWNSTREAM.layer)
        users = [
            stack for stack in running if stack.layer and Part(stack.layer, stack.cluster).depends_on(RANCHER.layer)
        ]
        if self._environment.settings.installed_rancher is None and any(rancher in one.may_need() for one in users):
            self._skipped.discard(rancher)  # someone else may have upgraded it, which that stack's guard finds out
        if not users or not {rancher, downstream} & self._skipped:
            return
        if not self._accepts_tokens(users):
            self._skipped -= {rancher, downstream}

    def _accepts_tokens(self, users: list[StackId]) -> bool:
        access = self._outputs(self._stack_of(RANCHER.layer))
        url, api_token = RANCHER_URL.get(access), API_TOKEN.get(access)
        if not (url and api_token):
            return False
        held = [probes.tokens.HeldToken(api_token)]
        for name in filter(None, (stack.cluster for stack in users)):
            clusters = self._outputs(self._stack_of(DOWNSTREAM.layer))
            if token := token_in(KUBECONFIGS.entry(clusters, name) or ""):
                held.append(probes.tokens.HeldToken(token, CLUSTER_IDS.entry(clusters, name)))
        try:
            return not self._engine.probe(probes.tokens.refused, url, CA_CERTIFICATE.get(access) or "", held)
        except EngineError:  # Rancher is down, and its own stack's checks say why
            return False

    def _with_unchanged_code(self, deployments: Mapping[StackId, Document]) -> set[StackId]:
        """Return the stacks in which the project's own code, if it has any, would do what it did last time."""
        environment, project = self._environment, Project.around(self._environment.folder)
        written = project.written(environment.name) if project.exists else None
        if written and written.imports_esc:  # an ESC environment can change at any time
            return set()
        if not (written and project.has_own_code):
            return set(deployments)
        states = {stack: one["resources"] for stack, one in deployments.items() if EXTENSIONS in self._record(stack)}
        if not states:
            return set()
        from .replay import replay

        readable = list(states)
        for stack in readable:
            readable += [one for one in upstream_of(stack, environment.settings) if one not in readable]
        outputs = {stack: self._outputs(stack) for stack in readable}
        secret_keys = [key for key, value in written.others.items() if list(secret_paths(value))]
        config = self._backend.config(readable[0]) if secret_keys else {}
        decrypted = {key: config[key] for key in secret_keys if key in config}
        replayed = replay(environment, states, outputs, decrypted, self._engine.environ)
        self._extensions_read = {stack: one.reads for stack, one in replayed.items()}
        return {stack for stack, one in replayed.items() if one.digest == self._record(stack)[EXTENSIONS]}

    def _has_new_input_for_extensions(self, stack: StackId, ran: Collection[StackId]) -> bool:
        """Return whether this run has changed a value that the stack's functions read. The replay came before it."""
        for part in self._extensions_read.get(stack, ()):
            if (source := self._stack_of(part.layer)) in ran:
                entry = StackId(stack.environment, part.layer, part.cluster)
                before, after = self._outputs(source), self._outputs(source, ran=True)
                if upstream_digest(entry, [before]) != upstream_digest(entry, [after]):
                    return True
        return False

    def _stack_of(self, layer: str) -> StackId:
        return StackId(self._environment.name, layer)

    def _record(self, stack: StackId) -> Mapping[str, str]:
        return FINGERPRINTS.entry(self._before[stack], str(stack)) or {}

    def _outputs(self, stack: StackId, *, ran: bool = False) -> Outputs:
        known = self._after if ran else self._before
        with self._reading:
            if stack not in known:
                known[stack] = self._backend.outputs(stack, show_secrets=True)
        return known[stack]


def _is_as_recorded(deployment: Document, record: Mapping[str, str], inputs: Mapping[str, str]) -> bool:
    """Return whether the stack has the `inputs` and the resources of its last complete run, and nothing left to do."""
    resources = deployment["resources"]
    stored = resources_digest((one["type"], name_of(one), bool(one.get("protect"))) for one in resources)
    half_done = deployment.get("pending_operations") or any(is_half_done(one) or one.get("taint") for one in resources)
    renewals = map(datetime.fromisoformat, RENEWALS.entries(outputs_of(resources)).values())
    due = any(time <= datetime.now(UTC) for time in renewals)
    return {**inputs, "resources": stored}.items() <= record.items() and not half_done and not due


def _is_result_of(run: Document, deployment: Document) -> bool:
    """Return whether `run` wrote the state, as a full update that passed the policies. No history has a killed run."""
    flags = {key.removeprefix(_FLAG) for key in run.get("environment", {}) if key.startswith(_FLAG)}
    full = "policy-pack" in flags and not any(flag.startswith(("target", "exclude")) for flag in flags)
    if (run.get("kind"), run.get("result"), full) != ("update", "succeeded", True):
        return False
    began, ended = (datetime.fromisoformat(run[field]) for field in ("startTime", "endTime"))
    return began <= datetime.fromisoformat(deployment["manifest"]["time"]) <= ended + _LAST_SAVE
