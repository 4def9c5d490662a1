"""Finds the stacks and clusters that need not run, because a run could only repeat the last one."""

import threading
from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Any

from ranchstack import probes
from ranchstack.components.downstream.kubeconfig import token_in
from ranchstack.program.config.environment import Environment
from ranchstack.program.config.project import Project
from ranchstack.program.config.written import secret_paths
from ranchstack.program.digests import settings_digest, upstream_digest
from ranchstack.program.fingerprint import EXTENSIONS, PartFingerprints, fingerprints, resources_digest
from ranchstack.program.layers.downstream.outputs import CLUSTER_IDS, DOWNSTREAM, KUBECONFIGS
from ranchstack.program.layers.rancher.outputs import API_TOKEN, CA_CERTIFICATE, RANCHER, RANCHER_URL
from ranchstack.program.outputs import DIGESTS, FINGERPRINTS, FINISHED, RENEWALS, Outputs
from ranchstack.program.ownership import part_named
from ranchstack.program.registrations import Registered
from ranchstack.program.stacks import Part, StackId, parts_of, upstream_of

from .ownership import parts_by_urn
from .pulumi_cli.backend import Backend
from .pulumi_cli.engine import Engine, EngineError
from .pulumi_cli.state import State, is_half_done, name_of, outputs_of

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
        """`deployments` are those of the stacks that may be skipped, with their secrets.

        `runs` has the newest run of each of them for which `needs_history` is true.
        """
        self._backend, self._engine, self._environment, self._secrets = backend, engine, environment, secrets
        self._before: dict[StackId, Outputs] = {
            stack: outputs_of(deployment["resources"]) for stack, deployment in deployments.items()
        }
        self._after: dict[StackId, Outputs] = {}
        self._reading = threading.Lock()
        self._extensions_read: dict[StackId, Collection[Part]] = {}
        self._trusted = {
            stack: deployment
            for stack, deployment in deployments.items()
            if not deployment.get("pending_operations") and _is_as_its_run_left_it(deployment, runs.get(stack))
        }
        recorded = [stack for stack in self._trusted if self._record(stack)]
        now = fingerprints(environment, recorded, secrets) if recorded else {}
        unchanged = {
            stack: deployments[stack]
            for stack in recorded
            if _is_as_recorded(deployments[stack]["resources"], self._record(stack), now[stack])
        }
        self._skipped = self._with_unchanged_code(unchanged) if unchanged else set()
        self._clusters: dict[tuple[StackId, frozenset[StackId]], set[Part] | None] = {}

    def skips(self, stack: StackId, ran: Collection[StackId] = ()) -> bool:
        """Return whether `stack` need not run. `ran` are the stacks whose outputs may have changed in this run."""
        if stack in self._skipped and not self._has_new_input_for_extensions(stack, ran):
            return self._record(stack)["upstream"] == upstream_digest(stack, self._upstream(stack, ran))
        up_to_date = self.clusters_up_to_date(stack, ran)
        if up_to_date is None or not self._parts_in(stack) <= up_to_date:
            return False
        upstream = upstream_digest(stack, self._upstream(stack, ran))
        now = {"settings": settings_digest(self._environment, stack), "upstream": upstream}
        return DIGESTS.entry(self._before[stack], str(stack)) == now  # or `status` would go on reporting a change

    def clusters_up_to_date(self, stack: StackId, ran: Collection[StackId] = ()) -> set[Part] | None:
        """Return the parts of `stack` that need not run, or None unless all that they share is up to date too."""
        if not stack.has_only_clusters or stack not in self._trusted:
            return None
        key = stack, frozenset(ran).intersection(upstream_of(stack, self._environment.settings))
        if key not in self._clusters:
            self._clusters[key] = self._compare_clusters(stack, ran)
        return self._clusters[key]

    def may_run(self, stacks: Sequence[StackId]) -> list[StackId]:
        """Return those of `stacks` that will run, and those that their outputs may reach. Keep the dependency order."""
        found: list[StackId] = []

        def may_change(upstream: StackId, reader: StackId) -> bool:
            if upstream not in found:
                return False
            is_reached = not set(found).isdisjoint(upstream_of(upstream, self._environment.settings))
            unchanged = () if is_reached else self.clusters_up_to_date(upstream) or ()
            return Part(str(upstream.layer), reader.cluster) not in unchanged

        for stack in stacks:
            read = [self._stack_of(part.layer) for part in self._extensions_read.get(stack, ())]
            upstream = [*upstream_of(stack, self._environment.settings), *read]
            if not self.skips(stack) or any(may_change(one, stack) for one in upstream):
                found.append(stack)
        return found

    def _compare_clusters(self, stack: StackId, ran: Collection[StackId]) -> set[Part] | None:
        environment, recorded = self._environment, FINGERPRINTS.entries(self._before[stack])
        shared, resources = Part(str(stack.layer)), self._trusted[stack]["resources"]
        if str(shared) not in recorded or self._imports_esc:
            return None
        parts = [shared, *filter(stack.holds, parts_of(environment.settings))]
        now = PartFingerprints(environment, stack, self._secrets).entries(
            parts, _registered(resources), self._upstream(stack, ran)
        )
        left_to_do = {part_named(name, type_) or shared for type_, name in _left_to_do(resources)}
        same = {part for part in parts if recorded.get(str(part)) == now[str(part)]} - left_to_do
        return same - {shared} if shared in same else None

    def _parts_in(self, stack: StackId) -> set[Part]:
        """Return its parts in the settings, and those that only its state still has."""
        stored = parts_by_urn(self._trusted[stack]["resources"]).values()
        return {*filter(stack.holds, parts_of(self._environment.settings)), *stored}

    def _upstream(self, stack: StackId, ran: Collection[StackId]) -> list[Outputs]:
        return [self.outputs(one, ran=one in ran) for one in upstream_of(stack, self._environment.settings)]

    @cached_property
    def _imports_esc(self) -> bool:
        """An ESC environment can change at any time."""
        project = Project.around(self._environment.folder)
        return project.exists and project.written(self._environment.name).imports_esc

    def run_those_with_refused_tokens(self, running: Collection[StackId]) -> None:
        """Do not skip the stacks that create Rancher's tokens, if one that `running` needs was deleted or expired."""
        rancher, downstream = self._stack_of(RANCHER.layer), self._stack_of(DOWNSTREAM.layer)
        users = [
            stack for stack in running if stack.layer and Part(stack.layer, stack.cluster).depends_on(RANCHER.layer)
        ]
        if self._environment.settings.installed_rancher is None and any(rancher in one.may_need() for one in users):
            self._skipped.discard(rancher)  # someone else may have upgraded it, which that stack's guard finds out
        if users and (rancher in self._skipped or downstream in self._trusted) and not self._accepts_tokens(users):
            self._skipped -= {rancher, downstream}
            self._trusted.pop(downstream, None)

    def _accepts_tokens(self, users: list[StackId]) -> bool:
        access = self.outputs(self._stack_of(RANCHER.layer))
        url, api_token = RANCHER_URL.get(access), API_TOKEN.get(access)
        if not (url and api_token):
            return False
        held = [probes.tokens.HeldToken(api_token)]
        for name in filter(None, (stack.cluster for stack in users)):
            clusters = self.outputs(self._stack_of(DOWNSTREAM.layer))
            if token := token_in(KUBECONFIGS.entry(clusters, name) or ""):
                held.append(probes.tokens.HeldToken(token, CLUSTER_IDS.entry(clusters, name)))
        try:
            return not self._engine.probe(probes.tokens.refused, url, CA_CERTIFICATE.get(access) or "", held)
        except EngineError:  # Rancher is down, and its own stack's checks say why
            return False

    def _with_unchanged_code(self, deployments: Mapping[StackId, Document]) -> set[StackId]:
        """Return the stacks in which the project's own code, if it has any, would do what it did last time."""
        environment, project = self._environment, Project.around(self._environment.folder)
        if self._imports_esc:
            return set()
        if not (project.exists and project.has_own_code):
            return set(deployments)
        states = {stack: one["resources"] for stack, one in deployments.items() if EXTENSIONS in self._record(stack)}
        if not states:
            return set()
        from .replay import replay

        readable = list(states)
        for stack in readable:
            readable += [one for one in upstream_of(stack, environment.settings) if one not in readable]
        outputs = {stack: self.outputs(stack) for stack in readable}
        secret_keys = [
            key for key, value in project.written(environment.name).others.items() if list(secret_paths(value))
        ]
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
                before, after = self.outputs(source), self.outputs(source, ran=True)
                if upstream_digest(entry, [before]) != upstream_digest(entry, [after]):
                    return True
        return False

    def _stack_of(self, layer: str) -> StackId:
        return StackId(self._environment.name, layer)

    def _record(self, stack: StackId) -> Mapping[str, str]:
        return FINGERPRINTS.entry(self._before[stack], str(stack)) or {}

    def outputs(self, stack: StackId, *, ran: bool = False) -> Outputs:
        """Return its outputs with their secrets, from before this run or, with `ran`, from after it."""
        known = self._after if ran else self._before
        with self._reading:
            if stack not in known:
                known[stack] = self._backend.outputs(stack, show_secrets=True)
        return known[stack]


def needs_history(deployment: Document) -> bool:
    """Return whether only the history can tell which run wrote this state. The state may be encrypted."""
    outputs = outputs_of(deployment["resources"])
    return FINGERPRINTS.is_in(outputs) and not _is_as_its_run_left_it(deployment, None)


def _is_as_its_run_left_it(deployment: Document, newest_run: Document | None) -> bool:
    """Return whether the state was last written by the run that recorded its fingerprints, with the policies on."""
    if "manifest" not in deployment:
        return False
    written = datetime.fromisoformat(deployment["manifest"]["time"])
    stamp = FINISHED.get(outputs_of(deployment["resources"]))
    finished = datetime.fromisoformat(stamp) if stamp else None
    if finished and finished <= written <= finished + _LAST_SAVE:
        return True
    # Its deletions took longer than that, or plain `pulumi` ran it. No history has a killed run.
    if not newest_run or newest_run.get("kind") != "update" or not newest_run.get("endTime"):
        return False
    began, ended = (datetime.fromisoformat(newest_run[field]) for field in ("startTime", "endTime"))
    flags = {key.removeprefix(_FLAG) for key in newest_run.get("environment", {}) if key.startswith(_FLAG)}
    is_full = "policy-pack" in flags and not any(flag.startswith(("target", "exclude")) for flag in flags)
    is_stamped = finished is not None and began <= finished <= ended + _LAST_SAVE
    return (
        is_stamped or (is_full and newest_run.get("result") == "succeeded")
    ) and began <= written <= ended + _LAST_SAVE


def _is_as_recorded(resources: State, record: Mapping[str, str], inputs: Mapping[str, str]) -> bool:
    """Return whether the stack has the `inputs` and the resources of its last complete run, and nothing left to do."""
    now = {**inputs, "resources": resources_digest(_registered(resources))}
    return now.items() <= record.items() and not _left_to_do(resources)


def _registered(resources: State) -> list[Registered]:
    return [(one["type"], name_of(one), bool(one.get("protect"))) for one in resources]


def _left_to_do(resources: State) -> list[tuple[str, str]]:
    """Return the type and name of each resource that is half done, and of each credential that is due."""
    renewals = RENEWALS.entries(outputs_of(resources))
    due = [("", name) for name, time in renewals.items() if datetime.fromisoformat(time) <= datetime.now(UTC)]
    return due + [(one["type"], name_of(one)) for one in resources if is_half_done(one) or one.get("taint")]
