"""The last backup of what a run deletes. It works from the state, because the settings no longer name that."""

import json
from collections.abc import Collection, Iterator, Mapping
from functools import cached_property
from typing import Any, Self

from ranchstack.components.errors import Problem, Refused
from ranchstack.program.config.settings import LOCAL
from ranchstack.program.layers.backups.outputs import SNAPSHOTS
from ranchstack.program.layers.cluster.outputs import MANAGEMENT
from ranchstack.program.layers.downstream.outputs import DOWNSTREAM, SERVER_TOKENS, UNKEPT_TOKENS
from ranchstack.program.layers.rancher.outputs import RANCHER
from ranchstack.program.request import how_to_allow
from ranchstack.program.stacks import Part, StackId
from ranchstack.program.token_store import BACKUP_KEY, KEPT_BACKUP_KEY

from ..pulumi_cli.backend import merged
from ..pulumi_cli.state import Resource, State, name_of, outputs_of
from ..report import BackupTaken
from ..runner import Runner
from .needed import NeededBackup, back_up, is_waived, source_for
from .taking import Servers

_RKE2, _RKE1_OR_IMPORTED = "rancher2:index/clusterV2:ClusterV2", "rancher2:index/cluster:Cluster"
_TOKEN_STORE = "downstream.serverTokens"
_SERVER = "aws:ec2/instance:Instance"
_RANCHER, _AKS, _SERVERS_PROVIDER = "rancher.rancher", "cluster.aks", "cluster.aws"


class LastBackups:
    """Creating one changes nothing. `problems` are the reasons to refuse the run, and `run()` comes once confirmed."""

    def __init__(
        self,
        runner: Runner,
        states: Mapping[StackId, State],
        *,
        deleted: Collection[str],
        replaced: Collection[str] = (),
        protected: bool,
    ) -> None:
        """`deleted` and `replaced` name resources in `states`. Only a protected environment gets last backups."""
        self._runner = runner
        self._stacks = {name_of(resource): stack for stack, state in states.items() for resource in state}
        self._held = {name_of(resource): resource for state in states.values() for resource in state}
        self._deleted = set(deleted) & self._held.keys() if protected else set()
        self._going = self._deleted | (set(replaced) & self._held.keys() if protected else set())
        self._needed = [
            NeededBackup(
                key=key,
                setting=name,
                reason=f"{what} is to be {'deleted' if name in self._deleted else 'replaced'}",
                stack=self._stacks[name],
                source=source_for(key, self._sources, self._outputs),
            )
            for key, (name, what) in self._at_risk().items()
            if not is_waived(key, runner.options.allow)
        ]
        obstacle = "nothing that is deployed can take a last backup of it. Deploy its backups first (docs/backups.md)"
        self.problems = [*(one.refusal(obstacle) for one in self._needed if not one.source), *self._only_copies()]

    @classmethod
    def before_destroy(cls, runner: Runner, states: Mapping[StackId, State], *, protected: bool) -> Self:
        names = [name_of(resource) for state in states.values() for resource in state]
        return cls(runner, states, deleted=names, protected=protected)

    def run(self) -> list[BackupTaken]:
        """Raises `Refused` over `problems`, or if a backup fails."""
        if self.problems:
            raise Refused(self.problems)
        if not self._needed:
            return []
        on_servers = any(one.source == LOCAL for one in self._needed)
        return back_up(self._runner, self._needed, self._outputs, self._servers() if on_servers else None)

    def _at_risk(self) -> dict[str, tuple[str, str]]:
        """Return the resource's name and a description, by consent key. What has never run holds nothing."""
        found = {
            str(Part("downstream", cluster)): (name, f"the cluster {cluster}")
            for name, cluster in self._clusters_that_ran().items()
        }
        # Rancher's data goes with the cluster, even where a preview cannot show that yet.
        home = next((name for name in (_RANCHER, _AKS) if name in self._going), None)
        if home and _RANCHER in self._deployed and RANCHER.keys["token"] in self._outputs:
            found["rancher"] = home, "Rancher" if home == _RANCHER else "Rancher's cluster"
        servers = [name for name, one in self._held.items() if one["type"] == _SERVER and name.startswith("cluster.")]
        if servers and self._going.issuperset(servers) and MANAGEMENT.keys["kubeconfig"] in self._outputs:
            found["kubernetes"] = servers[0], "the management cluster"
        return found

    def _clusters_that_ran(self) -> dict[str, str]:
        """Return the RKE2 and RKE1 clusters that go, by resource name. An imported one is only unregistered."""
        going = {
            name: cluster
            for name, cluster in self._clusters.items()
            if name in self._going
            and (self._held[name]["type"] == _RKE2 or self._held[name].get("inputs", {}).get("rkeConfig"))
        }
        if not going:
            return {}
        ran = set(self._outputs.get(DOWNSTREAM.keys["kubeconfig"], {}))
        # Nodes may have joined since the run that paused for them.
        known = self._outputs.get(DOWNSTREAM.keys["identifier"], {}) if RANCHER.keys["token"] in self._outputs else {}
        if paused := [cluster for cluster in going.values() if cluster in known and cluster not in ran]:
            answers = self._runner.engine.probe("on_demand", "running_versions", outputs=self._outputs, clusters=paused)
            ran |= {cluster for cluster, answer in answers.items() if answer.get("version")}
        return {name: cluster for name, cluster in going.items() if cluster in ran}

    def _only_copies(self) -> Iterator[Problem]:
        """Refuse to delete what the backups in the bucket need, if no store has a copy."""
        lost = {}
        if BACKUP_KEY in self._going and KEPT_BACKUP_KEY not in self._held:
            lost["rancher"] = BACKUP_KEY, "the key to Rancher's backups", "rancherBackupEncryption"
        # The output holds the tokens of removed clusters too, for as long as any cluster is left.
        if self._clusters and self._deleted.issuperset(self._clusters):
            names = {cluster: name for name, cluster in self._clusters.items()}
            for cluster, record in self._outputs.get(SERVER_TOKENS.name, {}).items():
                if record and not self._has_kept_token(cluster):
                    name = names.get(cluster) or list(self._clusters)[-1]
                    lost[f"downstream.{cluster}"] = (
                        name,
                        f"the server token of {cluster}",
                        f"{SERVER_TOKENS.name}.{cluster}",
                    )
        for key, (name, what, output) in lost.items():
            if (consent := f"unkept:{key}") not in self._runner.options.allow:
                save = f"ranchstack output {self._stacks[name].environment} {output} --show-secrets"
                yield Problem(
                    name,
                    f"this would delete the only copy of {what}, without which no backup can be restored. First run "
                    "`up` without this change and with a token store (docs/server-tokens.md), which keeps a copy. "
                    f"Or save what `{save}` prints, and {how_to_allow(consent)}.",
                )

    def _has_kept_token(self, cluster: str) -> bool:
        if cluster in self._clusters.values():
            return f"downstream.{cluster}.server-token.1" in self._held
        # The state forgot a removed cluster's entries in the store.
        return _TOKEN_STORE in self._held and cluster not in self._outputs.get(UNKEPT_TOKENS.name, [])

    def _servers(self) -> Servers:
        provider = self._deployed[_SERVERS_PROVIDER]["inputs"]
        roles = json.loads(provider.get("assumeRoles") or "[]")
        return Servers(provider["region"], roles[0]["roleArn"] if roles else None)

    @cached_property
    def _clusters(self) -> dict[str, str]:
        """The downstream clusters, by resource name."""
        return {
            name: name.split(".")[1]
            for name, resource in self._held.items()
            if resource["type"] in (_RKE2, _RKE1_OR_IMPORTED) and name.startswith("downstream.")
        }

    @cached_property
    def _states(self) -> list[State]:
        """Those of the whole environment, with secrets. Few runs delete anything, so they are read on first use."""
        backend = self._runner.backend
        return [deployment["resources"] for deployment in backend.deployments(backend.deployed()).values()]

    @cached_property
    def _deployed(self) -> dict[str, Resource]:
        return {name_of(resource): resource for state in self._states for resource in state}

    @cached_property
    def _outputs(self) -> dict[str, Any]:
        return merged(map(outputs_of, self._states))

    @property
    def _sources(self) -> Collection[str]:
        return dict(self._outputs.get(SNAPSHOTS.keys["folder"], {}))
