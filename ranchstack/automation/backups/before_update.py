"""What `up` owes to backups between its preview and its first change."""

from collections.abc import Mapping, Sequence
from typing import Any

from ranchstack.components.downstream.operations import REQUESTS
from ranchstack.components.errors import Problem, Refused
from ranchstack.program.consent import how_to_give
from ranchstack.program.digests import CLUSTER_DIGESTS, cluster_digest
from ranchstack.program.environment import Environment
from ranchstack.program.layers import Part, StackId
from ranchstack.program.settings import LOCAL, RANCHER_DATA, EnvironmentSettings
from ranchstack.program.versions.sets import part_of, wanted
from ranchstack.program.versions.upgrades import MachineChange, Upgrade, etcd_machines, is_later, upgrades

from ..backend import merged
from ..report import LayerReport
from ..runner import Runner
from ..state import State, outputs_of
from .inventory import is_running, writers
from .taking import USUAL_SECONDS, take


class BeforeUpdate:
    """Making one changes nothing, and refuses an upgrade that cannot be backed up. `run()` comes once confirmed."""

    def __init__(
        self,
        runner: Runner,
        environment: Environment,
        states: Mapping[StackId, State],
        previewed: Sequence[LayerReport],
    ) -> None:
        self._runner, self._environment, self._settings = runner, environment, environment.settings
        self._states = {layer.stack: states[layer.stack] for layer in previewed if layer.stack in states}
        records = {f"{Part('downstream', name)}.cluster": name for name in self._settings.downstream}
        steps = [step for layer in previewed for step in layer.steps if step.operation == "update"]
        self._updated_names = {step.name for step in steps}
        self._updated = {step.urn: records[step.name] for step in steps if step.name in records}
        self._outputs: dict[str, Any] = {}
        self._writers = {upgrade: self._writer_for(upgrade) for upgrade in self._upgrades()}
        if impossible := [upgrade for upgrade, writer in self._writers.items() if not writer]:
            raise Refused(self._refusal(upgrade, _why_none(upgrade, self._settings)) for upgrade in impossible)

    def run(self) -> None:
        """Raises `Refused` if a backup fails."""
        if self._writers:
            self._back_up()
        self._catch_up_on_requests()

    def _upgrades(self) -> list[Upgrade]:
        settings, runner = self._settings, self._runner
        if settings.disposable:
            return []
        recorded = merged(outputs_of(state) for state in self._states.values())
        found = {upgrade.key: upgrade for upgrade in upgrades(settings, recorded)}
        # The outputs know nothing of a pool that drifted, or of one that they predate.
        for name, cluster in settings.downstream.items():
            part = Part("downstream", name)
            if any(f"{part}.pool.{pool}" in self._updated_names for pool in etcd_machines(cluster)):
                found.setdefault(str(part), MachineChange(str(part)))
        # A restore or a failed run can leave a cluster behind its outputs, and then any update upgrades it.
        goal = wanted(settings)
        suspects = [name for name in self._updated.values() if f"downstream.{name}" in goal.keys() - found.keys()]
        if not found and not suspects:
            return []
        backend = runner.backend
        self._outputs = merged(backend.all_outputs(backend.deployed(), show_secrets=True).values())
        asked = {"outputs": self._outputs, "clusters": suspects}
        for name, answer in (runner.engine.probe("on_demand", "running_versions", **asked) if suspects else {}).items():
            key, running = f"downstream.{name}", answer.get("version")
            if running and is_later(goal[key], running):
                found[key] = Upgrade(key, running, goal[key])
        given = set(runner.options.allow)
        return [
            one
            for one in found.values()
            if one.puts_data_at_risk(self._outputs) and not given & {one.waived, one.backed_up}
        ]

    def _writer_for(self, upgrade: Upgrade) -> str | None:
        """The management cluster's etcd holds Rancher's data, which is all that can be saved of one on AKS."""
        choices = {"rancher": [RANCHER_DATA, LOCAL], "kubernetes": [LOCAL, RANCHER_DATA]}
        able = [writer for writer in writers(self._settings, self._outputs) if is_running(self._outputs, writer)]
        return next((one for one in choices.get(upgrade.key, [str(part_of(upgrade.key).cluster)]) if one in able), None)

    def _back_up(self) -> None:
        runner = self._runner
        stacks = {
            str(writer): next(stack for stack in self._states if stack.holds(part_of(upgrade.key)))
            for upgrade, writer in self._writers.items()
        }
        for name, stack in stacks.items():
            runner.observer.progressed(stack, f"backing up {name} before the upgrade")
        seconds = min(USUAL_SECONDS, runner.options.timeout_seconds)
        outcomes = take(runner.engine, self._settings, self._outputs, list(stacks), seconds)
        failures = []
        for upgrade, writer in self._writers.items():
            if isinstance(outcome := outcomes[str(writer)], str):
                failures.append(self._refusal(upgrade, f"the backup of {writer} failed: {outcome}. Mend that"))
            else:
                runner.observer.progressed(stacks[str(writer)], f"{upgrade}; {writer} is backed up as {outcome.name}")
        if failures:
            raise Refused(failures)
        # The program holds every upgrade to this, so that plain pulumi cannot skip it.
        runner.also_allow(upgrade.backed_up for upgrade in self._writers)

    def _refusal(self, upgrade: Upgrade, reason: str) -> Problem:
        cure = f"or, to upgrade with no backup, {how_to_give(upgrade.waived)}"
        return Problem(upgrade.setting(self._settings), f"{upgrade}, but {reason}; {cure}.")

    def _catch_up_on_requests(self) -> None:
        """An update that no setting explains writes back the last restore that the state saw, however old."""
        for stack, state in self._states.items():
            digests = outputs_of(state).get(CLUSTER_DIGESTS, {})
            doubtful = [
                resource["urn"]
                for resource in state
                if (name := self._updated.get(resource["urn"])) in digests
                and any(map((resource["outputs"].get("rkeConfig") or {}).get, REQUESTS))
                and digests[name] == cluster_digest(self._environment, str(name))
            ]
            if doubtful:
                self._runner.backend.refresh(stack, doubtful)


def _why_none(upgrade: Upgrade, settings: EnvironmentSettings) -> str:
    has_own_etcd = part_of(upgrade.key).cluster or (settings.cluster and settings.cluster.kind == "rke2")
    if not has_own_etcd and not settings.installed_rancher:
        return "ranchstack has no way to back it up. Keep the version"
    needed = "backups" if has_own_etcd else "rancher.backup" if settings.backups else "backups and rancher.backup"
    return f"nothing that is deployed can back it up. Set {needed}, and run `up` with this still at {upgrade.before}"
