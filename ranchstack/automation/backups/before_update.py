"""What `up` owes to backups between its preview and its first change."""

from collections.abc import Mapping, Sequence
from typing import Any

from ranchstack.components.downstream.operations import REQUESTS
from ranchstack.components.errors import Refused
from ranchstack.program.config.environment import Environment
from ranchstack.program.config.settings import EnvironmentSettings
from ranchstack.program.layers.downstream.digests import cluster_digest, etcd_machines
from ranchstack.program.layers.downstream.outputs import CLUSTER_DIGESTS
from ranchstack.program.stacks import Part, StackId
from ranchstack.program.versions.sets import part_of, wanted
from ranchstack.program.versions.upgrades import MachineChange, Upgrade, is_later, upgrades

from ..pulumi_cli.backend import merged
from ..pulumi_cli.state import State, name_of, outputs_of
from ..report import BackupTaken, LayerReport
from ..runner import Runner
from ..state_copies import save_copy
from .inventory import writers
from .last_backups import LastBackups
from .needed import NeededBackup, back_up, is_waived, source_for
from .taking import servers_of


class BeforeUpdate:
    """Creating one changes nothing. `problems` are the reasons to refuse the run, and `run()` comes once confirmed."""

    def __init__(
        self,
        runner: Runner,
        environment: Environment,
        states: Mapping[StackId, State],
        previewed: Sequence[LayerReport],
        *,
        protected: bool = False,
    ) -> None:
        """`protected` says that the state is, whatever the settings say."""
        self._runner, self._environment, self._settings = runner, environment, environment.settings
        self._states = {layer.stack: states[layer.stack] for layer in previewed if layer.stack in states}
        records = {f"{Part('downstream', name)}.cluster": name for name in self._settings.downstream}
        steps = [step for layer in previewed for step in layer.steps]
        self._inputs = {name_of(one): one.get("inputs", {}) for state in self._states.values() for one in state}
        self._changed_names = {step.name for step in steps if step.operation in ("update", "replace", "delete")}
        updates = (step for step in steps if step.operation == "update")
        self._updated = {step.urn: records[step.name] for step in updates if step.name in records}
        self._outputs: dict[str, Any] = {}
        upgrading = self._upgrades()
        self._needed = [self._needed_for(upgrade) for upgrade in upgrading]
        self._backed_up = [upgrade.backed_up for upgrade in upgrading]
        self._last = LastBackups(
            runner,
            states,
            deleted=[step.name for step in steps if step.operation == "delete"],
            replaced=[step.name for step in steps if step.operation == "replace"],
            protected=protected or not self._settings.disposable,
        )
        self.problems = [
            needed.refusal(_why_none(upgrade, self._settings))
            for upgrade, needed in zip(upgrading, self._needed, strict=True)
            if not needed.source
        ] + self._last.problems

    def run(self) -> list[BackupTaken]:
        """Raises `Refused` over `problems`, or if a backup fails."""
        if self.problems:
            raise Refused(self.problems)
        taken = back_up(self._runner, self._needed, self._outputs, servers_of(self._settings))
        # The program holds every upgrade to this, so that plain pulumi cannot skip it.
        self._runner.also_allow(self._backed_up)
        taken += self._last.run()
        self._catch_up_on_requests()
        return taken

    def _upgrades(self) -> list[Upgrade]:
        settings, runner = self._settings, self._runner
        if settings.disposable:
            return []
        recorded = merged(outputs_of(state) for state in self._states.values())
        found = {upgrade.key: upgrade for upgrade in upgrades(settings, recorded)}
        for name in filter(self._changes_etcd_pools, settings.downstream):
            found.setdefault(f"downstream.{name}", MachineChange(f"downstream.{name}"))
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
        return [
            one
            for one in found.values()
            if one.puts_data_at_risk(self._outputs) and not is_waived(one.key, runner.options.allow)
        ]

    def _changes_etcd_pools(self, name: str) -> bool:
        """Go by the resources, since the outputs know nothing of a pool that drifted or of one that they predate."""
        cluster, part = self._settings.downstream[name], Part("downstream", name)
        if any(f"{part}.pool.{pool}" in self._changed_names for pool in etcd_machines(cluster)):
            return True
        if cluster.kind == "rke1":
            changed = (self._inputs.get(one, {}) for one in self._changed_names if one.startswith(f"{part}.pool."))
            return any(pool.get("etcd") for pool in changed)
        pools = (self._inputs.get(f"{part}.cluster", {}).get("rkeConfig") or {}).get("machinePools") or []
        placements = cluster.nodes.etcd_placements if cluster.kind == "rke2" and cluster.nodes.kind == "ec2" else []
        deployed = {pool["name"]: pool.get("quantity") for pool in pools if pool.get("etcdRole")}
        return bool(deployed) and deployed != {pool.name: pool.count for pool in placements}

    def _needed_for(self, upgrade: Upgrade) -> NeededBackup:
        return NeededBackup(
            key=upgrade.key,
            setting=upgrade.setting(self._settings),
            reason=str(upgrade),
            stack=next(stack for stack in self._states if stack.holds(part_of(upgrade.key))),
            source=source_for(upgrade.key, writers(self._settings, self._outputs), self._outputs),
        )

    def _catch_up_on_requests(self) -> None:
        """An update that no setting explains writes back the last restore that the state saw, however old."""
        for stack, state in self._states.items():
            digests = outputs_of(state).get(CLUSTER_DIGESTS.name, {})
            doubtful = [
                resource["urn"]
                for resource in state
                if (name := self._updated.get(resource["urn"])) in digests
                and any(map((resource["outputs"].get("rkeConfig") or {}).get, REQUESTS))
                and digests[name] == cluster_digest(self._environment, str(name))
            ]
            if doubtful:
                backend = self._runner.backend
                save_copy(backend.copies, stack, backend.export(stack))
                backend.refresh(stack, doubtful)


def _why_none(upgrade: Upgrade, settings: EnvironmentSettings) -> str:
    has_own_etcd = part_of(upgrade.key).cluster or (settings.cluster and settings.cluster.kind == "rke2")
    if not has_own_etcd and not settings.installed_rancher:
        return "ranchstack has no way to back it up. Keep the version"
    needed = "backups" if has_own_etcd else "rancher.backup" if settings.backups else "backups and rancher.backup"
    return f"nothing that is deployed can back it up. Set {needed}, and run `up` with this still at {upgrade.before}"
