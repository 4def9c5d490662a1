"""Checks that all which a restore needs is at hand, and chooses its steps. It changes nothing."""

import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from typing import Any

from ranchstack.components.errors import Refused
from ranchstack.components.rancher.backup.names import REPOSITORY
from ranchstack.program.environment import Environment
from ranchstack.program.layers import Part
from ranchstack.program.published import DOWNSTREAM, DOWNSTREAM_KINDS, MANAGEMENT
from ranchstack.program.settings import LOCAL, RANCHER_DATA

from ..backend import Backend
from ..engine import Engine, EngineError
from ..server_tokens import KeptToken, kept_tokens
from ..state import State
from .inventory import Snapshot
from .steps import RestoreStep, Steps

_CLOCKS_DIFFER = timedelta(minutes=5)


@dataclass(frozen=True)
class RestorePlan:
    cluster: str
    snapshot: Snapshot
    notes: list[str]
    """What was found about the token or the key, and what could not be checked."""
    steps: list[RestoreStep]

    def to_json(self) -> dict[str, Any]:
        steps = [asdict(step) for step in self.steps]
        return {"cluster": self.cluster, "snapshot": self.snapshot.to_json(), "notes": self.notes, "steps": steps}


class Restore:
    def __init__(
        self,
        backend: Backend,
        engine: Engine,
        environment: Environment,
        outputs: Mapping[str, Any],
        cluster: str,
        snapshot: Snapshot,
    ) -> None:
        self._backend, self._engine, self._environment, self._outputs = backend, engine, environment, outputs
        self._cluster, self._snapshot = cluster, snapshot
        self._steps = Steps(environment.name, cluster, snapshot.name, outputs)
        self._notes: list[str] = []

    def plan(self) -> RestorePlan:
        """Raises `Refused` over what is not at hand."""
        asked = {"outputs": self._outputs, "writer": self._cluster, "name": self._snapshot.name}
        needed = self._engine.probe("snapshots", "metadata", **asked).get("rke2-token-hash")
        if self._cluster == RANCHER_DATA:
            steps = self._of_rancher_data()
        else:
            steps = self._of_management(needed) if self._cluster == LOCAL else self._of_downstream(needed)
        return RestorePlan(self._cluster, self._snapshot, self._notes, steps)

    def _of_downstream(self, needed: str | None) -> list[RestoreStep]:
        if self._cluster not in self._outputs.get(DOWNSTREAM.keys["identifier"], {}):
            raise self._not_deployed()
        asked = {"outputs": self._outputs, "cluster": self._cluster, "snapshot": self._snapshot.name}
        if self._outputs[DOWNSTREAM_KINDS][self._cluster] == "rke1":
            if not (record := self._engine.probe("restores", "of_rke1", **asked)):
                raise self._refusal("Rancher has no record of it, and restores RKE1 only from one. Choose another.")
            self._notes.append("RKE1 needs no server token.")
            return self._steps.of_rke1(record)
        found = self._engine.probe("restores", "of_rke2", **asked)
        token = self._token(needed, in_use=found["token"])
        if not found["record"]:
            cure = "It learns of the bucket's snapshots from a running etcd node: let one join, and run this again."
            raise self._refusal(f"Rancher has no record of it. {cure}")
        return self._steps.of_rke2(found["record"], found["generation"] + 1, token)

    def _of_management(self, needed: str | None) -> list[RestoreStep]:
        cluster = self._environment.settings.cluster
        assert cluster and cluster.kind == "rke2"
        numbered = (
            (re.search(r"::cluster\.server-(\d+)$", resource["urn"]), resource) for resource in self._state("cluster")
        )
        servers = {int(named[1]): resource["id"] for named, resource in numbered if named}
        if 0 not in servers:
            raise self._not_deployed()
        kept, own = self._kept(), self._outputs.get("keysParameter")
        in_use = next((token.hash for token in kept if own and own in token.place), None)
        if token := self._token(needed, in_use=in_use, kept=kept):
            self._notes.append(
                "If it is of an earlier cluster, the restore brings back that cluster's CAs, and this environment's "
                f"kubeconfig stops working. To move only Rancher into the present cluster, restore {RANCHER_DATA}."
            )
        return self._steps.of_management(cluster.region, [servers[number] for number in sorted(servers)], token)

    def _of_rancher_data(self) -> list[RestoreStep]:
        settings = self._environment.settings
        if not (kubeconfig := self._outputs.get(MANAGEMENT.keys["kubeconfig"])):
            raise self._not_deployed()
        if self._snapshot.name.endswith(".enc"):
            self._require_encryption_config()
        home, operator = self._engine.probe("restores", "operator_home", kubeconfig=kubeconfig), None
        same_cluster = bool(home and home in self._snapshot.name)
        if not home:
            assert settings.installed_rancher and settings.installed_rancher.backup
            operator = settings.installed_rancher.backup.repository or REPOSITORY, str(settings.versions.rancher_backup)
            self._notes.append("The management cluster shows no rancher-backup, so these steps are for an empty one.")
        elif not same_cluster:
            self._notes.append("It is of another cluster. Rancher supports that only where Rancher has never run.")
        return self._steps.of_rancher_data(same_cluster=same_cluster, operator=operator)

    def _require_encryption_config(self) -> None:
        cure = "Without the output rancherBackupEncryption of that time, it cannot be restored. See docs/backups.md."
        if not self._outputs.get("rancherBackupEncryption"):
            raise self._refusal(f"it is encrypted, and this environment has no key. {cure}")
        keys = (one for one in self._state("rancher") if one["urn"].endswith("::rancher.backup.key"))
        made = next((key["created"] for key in keys if "created" in key), None)
        if made and self._snapshot.taken + _CLOCKS_DIFFER < datetime.fromisoformat(made):
            raise self._refusal(f"it is older than this environment's encryption key. {cure}")
        self._notes.append("Its encryption config is the output rancherBackupEncryption.")

    def _token(
        self, needed: str | None, *, in_use: str | None, kept: list[KeptToken] | None = None
    ) -> KeptToken | None:
        """The token that must first be put in place, if any. `needed` and `in_use` are hashes."""
        if needed and needed == in_use:
            self._notes.append(f"It needs the server token with the hash {needed}, which the cluster has now.")
            return None
        kept = self._kept() if kept is None else kept
        readable = [token for token in kept if token.hash]
        if not needed and (in_use or readable):
            others = "; ".join(f"`{token.command}`" for token in readable if token.hash != in_use)
            self._notes.append(
                "It does not say which server token it needs, so these steps take the cluster's own."
                + (f" If RKE2 cannot decrypt it, these print the others: {others}." if others else "")
            )
            return None
        if match := next((token for token in readable if token.hash == needed), None):
            self._notes.append(f"It needs the server token with the hash {needed}, which is in {match.place}.")
            return match
        unread = "".join(f" {token.place} cannot be read: {token.problem}." for token in kept if token.problem)
        which = f"the server token with the hash {needed}" if needed else "a server token"
        raise self._refusal(f"it needs {which}, and no such token is kept.{unread} Choose another snapshot.")

    def _kept(self) -> list[KeptToken]:
        try:
            return kept_tokens(self._engine, self._environment, self._cluster, self._outputs)
        except EngineError as error:
            raise self._refusal(f"its server token cannot be looked for. {error}") from None

    def _state(self, layer: str) -> State:
        stacks = [stack for stack in self._backend.deployed() if stack.holds(Part(layer))]
        return [resource for state in self._backend.states(stacks).values() for resource in state]

    def _not_deployed(self) -> Refused:
        layer = "cluster" if self._cluster in (LOCAL, RANCHER_DATA) else "downstream"
        cure = f"Run `ranchstack up {self._environment.name} --layer {layer}` first."
        return self._refusal(f"there is no cluster to restore it into. {cure}")

    def _refusal(self, reason: str) -> Refused:
        return Refused.because(self._snapshot.name, reason)
