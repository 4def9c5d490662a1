"""The restore of a downstream cluster from an etcd snapshot, which Rancher carries out."""

import json
import shlex
from datetime import timedelta

from ranchstack.components.downstream.operations import NAMESPACE
from ranchstack.components.server_tokens.names import token_hash
from ranchstack.components.server_tokens.rancher import state_secret
from ranchstack.program.layers.downstream.outputs import DOWNSTREAM, DOWNSTREAM_KINDS, SERVER_TOKENS

from ..pulumi_cli.engine import EngineError
from ..server_tokens import KeptToken, kept_agent_token
from .restoring import Restore
from .steps import RestoreStep

# Rancher records no snapshot while its planner is at work on the cluster, and tries again a minute later.
_RECORDED_WITHIN = timedelta(minutes=3)


class DownstreamRestore(Restore):
    def _steps(self) -> list[RestoreStep]:
        needed = self._needed_token()
        if self._cluster not in self._outputs.get(DOWNSTREAM.keys["identifier"], {}):
            raise self._not_deployed()
        asked = {"outputs": self._outputs, "cluster": self._cluster, "snapshot": self._snapshot.name}
        if self._outputs[DOWNSTREAM_KINDS.name][self._cluster] == "rke1":
            if not (record := self._engine.probe("restores", "of_rke1", **asked)):
                raise self._refusal("Rancher has no record of it, and restores RKE1 only from one. Choose another.")
            self._notes.append("RKE1 needs no server token.")
            return self._of_rke1(record)
        found = self._engine.probe("restores", "of_rke2", **asked, wait_seconds=self._seconds_until_recorded())
        token = self._token(needed, in_use=found["token"])
        if not found["record"]:
            cure = "It learns of the bucket's snapshots from a running etcd node: let one join, and run this again."
            raise self._refusal(f"Rancher has no record of it. {cure}")
        tokens = {"serverToken": token} if token else {}
        if needed and (agent := self._agent_token(needed, found["agentToken"], server_differs=bool(token))):
            tokens["agentToken"] = agent
        return self._of_rke2(found["record"], found["generation"] + 1, tokens)

    def _seconds_until_recorded(self) -> float:
        return max((_RECORDED_WITHIN - self._snapshot.age).total_seconds(), 0)

    def _agent_token(self, server_hash: str, in_use: str | None, *, server_differs: bool) -> KeptToken | None:
        """Returns the agent token that must first be put in place, if any. `in_use` is a hash."""
        try:
            kept = kept_agent_token(self._engine, self._environment, self._cluster, self._outputs, server_hash)
        except EngineError as error:
            if not server_differs:
                return None
            raise self._refusal(f"its agent token cannot be looked for. {error}") from None
        if kept and kept.hash:
            if kept.hash == in_use:
                return None
            self._notes.append(f"It needs the agent token in {kept.place}.")
            if in_use:
                self._notes.append("It is of an earlier cluster. Rancher does not support such a restore.")
            return kept
        if not server_differs or self._is_of_this_cluster(server_hash):
            return None
        unread = f" {kept.place} cannot be read: {kept.problem}." if kept else ""
        raise self._refusal(
            f"it is of an earlier cluster, whose agent token is not kept, and no server would start from it.{unread} "
            "Choose another snapshot, or see docs/server-tokens.md to put that cluster's tokens in place by hand."
        )

    def _is_of_this_cluster(self, server_hash: str) -> bool:
        """A rotation changes only the server token."""
        cluster_id = self._outputs[DOWNSTREAM.keys["identifier"]][self._cluster]
        record = self._outputs.get(SERVER_TOKENS.name, {}).get(self._cluster, [])
        return any((token_hash(entry["token"]), entry["clusterId"]) == (server_hash, cluster_id) for entry in record)

    def _of_rke2(self, record: str, generation: int, tokens: dict[str, KeptToken]) -> list[RestoreStep]:
        """`tokens` are those of the snapshot that Rancher is not known to have, by their keys in its Secret."""
        name = self._cluster
        request = {"name": record, "generation": generation, "restoreRKEConfig": "none"}
        change = json.dumps({"spec": {"rkeConfig": {"etcdSnapshotRestore": request}}})
        steps = [self._shell.local_access()]
        if tokens:
            steps.append(self._put_tokens(tokens))
        cluster, plane = f"clusters.provisioning.cattle.io/{name}", f"rkecontrolplanes.rke.cattle.io/{name}"
        awaited = {"etcdSnapshotRestore.generation": generation, "etcdSnapshotRestorePhase": "Finished"}
        waits = [f"--for=jsonpath={{.status.{path}}}={value}" for path, value in awaited.items()]
        return [
            *steps,
            RestoreStep(
                f"Ask Rancher for the restore. {name} is down until it ends, and loses every later change. To take "
                'back a Kubernetes upgrade too, put "kubernetesVersion" in place of "none".',
                [self._shell.kubectl("-n", NAMESPACE, "patch", cluster, "--type=merge", "--patch", change)],
            ),
            RestoreStep(
                "Wait for it.",
                [self._shell.kubectl("-n", NAMESPACE, "wait", plane, one, "--timeout=60m") for one in waits],
            ),
            self._shell.settle(f"downstream.{name}"),
        ]

    def _put_tokens(self, tokens: dict[str, KeptToken]) -> RestoreStep:
        """It is one patch, and jq writes none unless every token was fetched."""
        fetch = "; ".join(token.command for token in tokens.values())
        read, fields = "".join(f"input as ${key} | " for key in tokens), ", ".join(f"${key}" for key in tokens)
        as_patch = shlex.join(["jq", "-Rn", f"{read}{{stringData: {{{fields}}}}}"])
        secret = state_secret(self._cluster).partition("/")[2]
        patch = self._shell.kubectl(
            "-n", NAMESPACE, "patch", "secret", secret, "--type=merge", "--patch-file=/dev/stdin"
        )
        return RestoreStep(
            "Give Rancher the snapshot's tokens. Go on only if this succeeds.",
            [f"{{ {fetch}; }} | {as_patch} | {patch}"],
        )

    def _of_rke1(self, record: str) -> list[RestoreStep]:
        url, cluster_id = self._outputs["rancherUrl"], record.partition(":")[0]
        body = json.dumps({"etcdBackupId": record})
        curl = ["curl", "--fail", "--header", "@-", "--header", "Content-Type: application/json", "--data", body]
        post = shlex.join([*curl, f"{url}/v3/clusters/{cluster_id}?action=restoreFromEtcdBackup"])
        if self._outputs.get("rancherCaCertificate"):
            post += f" --cacert <({self._shell.ranchstack('output', 'rancherCaCertificate')})"
        return [
            RestoreStep(
                f"Ask Rancher for the restore. {self._cluster} is down until it ends, and loses every later change.",
                [f"{self._shell.secret('rancherToken')} | sed 's/^/Authorization: Bearer /' | {post}"],
            ),
            RestoreStep("Repeat this until the cluster is healthy.", [self._shell.ranchstack("status")]),
            self._shell.settle(f"downstream.{self._cluster}"),
        ]
