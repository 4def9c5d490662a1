"""The restore of a downstream cluster from an etcd snapshot, which Rancher carries out."""

import json
import shlex

from ranchstack.components.downstream.operations import NAMESPACE
from ranchstack.components.server_tokens.rancher import state_secret
from ranchstack.program.published import DOWNSTREAM, DOWNSTREAM_KINDS

from ..server_tokens import KeptToken
from .restoring import Restore
from .steps import RestoreStep


class DownstreamRestore(Restore):
    def _steps(self) -> list[RestoreStep]:
        needed = self._needed_token()
        if self._cluster not in self._outputs.get(DOWNSTREAM.keys["identifier"], {}):
            raise self._not_deployed()
        asked = {"outputs": self._outputs, "cluster": self._cluster, "snapshot": self._snapshot.name}
        if self._outputs[DOWNSTREAM_KINDS][self._cluster] == "rke1":
            if not (record := self._engine.probe("restores", "of_rke1", **asked)):
                raise self._refusal("Rancher has no record of it, and restores RKE1 only from one. Choose another.")
            self._notes.append("RKE1 needs no server token.")
            return self._of_rke1(record)
        found = self._engine.probe("restores", "of_rke2", **asked)
        token = self._token(needed, in_use=found["token"])
        if not found["record"]:
            cure = "It learns of the bucket's snapshots from a running etcd node: let one join, and run this again."
            raise self._refusal(f"Rancher has no record of it. {cure}")
        return self._of_rke2(found["record"], found["generation"] + 1, token)

    def _of_rke2(self, record: str, generation: int, other_token: KeptToken | None) -> list[RestoreStep]:
        """`other_token` is the snapshot's, unless Rancher is known to have that one."""
        name = self._cluster
        request = {"name": record, "generation": generation, "restoreRKEConfig": "none"}
        change = json.dumps({"spec": {"rkeConfig": {"etcdSnapshotRestore": request}}})
        steps = [self._shell.local_access()]
        if other_token:
            secret = state_secret(name).partition("/")[2]
            as_patch = "jq -R '{stringData: {serverToken: .}}'"
            patch = self._shell.kubectl(
                "-n", NAMESPACE, "patch", "secret", secret, "--type=merge", "--patch-file=/dev/stdin"
            )
            text = f"Give Rancher the snapshot's server token, from {other_token.place}."
            steps.append(RestoreStep(text, [f"{other_token.command} | {as_patch} | {patch}"]))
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
