"""The steps of a restore, filled in. They hold commands that fetch secrets, and never a secret."""

import json
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ranchstack.components.downstream.operations import NAMESPACE
from ranchstack.components.rancher.backup import names
from ranchstack.components.server_tokens.rancher import state_secret
from ranchstack.program.published import MANAGEMENT, SNAPSHOTS
from ranchstack.program.settings import LOCAL

from ..server_tokens import KeptToken

_CONFIG, _TOKEN_FILE = "/etc/rancher/rke2/config.yaml", "/etc/rancher/rke2/config.yaml.d/token.yaml"
_DATA = "/var/lib/rancher/rke2/server"
_RESTORE_KEYS, _RESTORE_ENCRYPTION = "rancher-restore-keys", "rancher-restore-encryption"


@dataclass(frozen=True)
class RestoreStep:
    text: str
    commands: list[str] = field(default_factory=list)
    """For bash."""


class Steps:
    def __init__(self, environment: str, cluster: str, snapshot: str, outputs: Mapping[str, Any]) -> None:
        self._environment, self._cluster, self._snapshot, self._outputs = environment, cluster, snapshot, outputs
        self._kubeconfig = f"{environment}-local.kubeconfig"

    def of_rke2(self, record: str, generation: int, other_token: KeptToken | None) -> list[RestoreStep]:
        """`other_token` is the snapshot's, unless Rancher is known to have that one."""
        name = self._cluster
        request = {"name": record, "generation": generation, "restoreRKEConfig": "none"}
        change = json.dumps({"spec": {"rkeConfig": {"etcdSnapshotRestore": request}}})
        steps = [self._local_access()]
        if other_token:
            secret = state_secret(name).partition("/")[2]
            as_patch = "jq -R '{stringData: {serverToken: .}}'"
            patch = self._kubectl("-n", NAMESPACE, "patch", "secret", secret, "--type=merge", "--patch-file=/dev/stdin")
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
                [self._kubectl("-n", NAMESPACE, "patch", cluster, "--type=merge", "--patch", change)],
            ),
            RestoreStep(
                "Wait for it.", [self._kubectl("-n", NAMESPACE, "wait", plane, one, "--timeout=60m") for one in waits]
            ),
            self._settle(f"downstream.{name}"),
        ]

    def of_rke1(self, record: str) -> list[RestoreStep]:
        url, cluster_id = self._outputs["rancherUrl"], record.partition(":")[0]
        body = json.dumps({"etcdBackupId": record})
        curl = ["curl", "--fail", "--header", "@-", "--header", "Content-Type: application/json", "--data", body]
        post = shlex.join([*curl, f"{url}/v3/clusters/{cluster_id}?action=restoreFromEtcdBackup"])
        if self._outputs.get("rancherCaCertificate"):
            post += f" --cacert <({self._ranchstack('output', 'rancherCaCertificate')})"
        return [
            RestoreStep(
                f"Ask Rancher for the restore. {self._cluster} is down until it ends, and loses every later change.",
                [f"{self._secret('rancherToken')} | sed 's/^/Authorization: Bearer /' | {post}"],
            ),
            RestoreStep("Repeat this until the cluster is healthy.", [self._ranchstack("status")]),
            self._settle(f"downstream.{self._cluster}"),
        ]

    def of_management(self, region: str, servers: Sequence[str], other_token: KeptToken | None) -> list[RestoreStep]:
        """Always on server 0: the others have the address at which to join it in their configuration."""
        first, others = servers[0], servers[1:]
        sessions = [shlex.join(["aws", "ssm", "start-session", "--region", region, "--target", one]) for one in servers]
        stop = ["systemctl stop ranchstack-server.timer ranchstack-server.service rke2-server"]
        # A server notes its plan on its Node only once, and the restore may take that note back.
        start = [
            "rm -f /var/lib/ranchstack/reported",
            "systemctl start rke2-server",
            "systemctl start ranchstack-server.timer",
        ]
        steps = [
            RestoreStep(
                "Open a shell on each server, each in a terminal of its own, and run `sudo -i` in it.", sessions
            ),
            RestoreStep("On every server, stop RKE2. Rancher is down from here on; its clusters run on.", stop),
        ]
        if other_token:
            write = f"""read -rs token && printf '{{"token": "%s"}}\\n' "$token" > {_TOKEN_FILE}"""
            steps += [
                RestoreStep(
                    f"On your machine, print the snapshot's token, from {other_token.place}.", [other_token.command]
                ),
                RestoreStep("On every server, run this and paste the token.", [write]),
            ]
        flags = [f"--etcd-s3-{part}={self._target(part)}" for part in ("endpoint", "region", "bucket", "folder")]
        reset = [f"jq 'del(.server)' {_CONFIG} > {_CONFIG}.new && mv {_CONFIG}.new {_CONFIG}"]
        if ca := self._target("endpoint_ca"):
            reset.append(f"printf %s {shlex.quote(ca)} > /etc/rancher/rke2/s3-ca.crt")
            flags.append("--etcd-s3-endpoint-ca=/etc/rancher/rke2/s3-ca.crt")
        path = f"--cluster-reset-restore-path={self._snapshot}"
        reset.append(shlex.join(["/usr/local/bin/rke2", "server", "--cluster-reset", path, "--etcd-s3", *flags]))
        keys = "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"
        steps += [
            RestoreStep("On your machine, print the two parts of the bucket's key.", self._bucket_key()),
            RestoreStep(
                f"On {first}, run this and paste them, one after the other.",
                [f"read -rs {keys[0]} && read -rs {keys[1]} && export {' '.join(keys)}"],
            ),
            RestoreStep(f"On {first}, restore. It ends by saying that the membership has been reset.", reset),
            RestoreStep(f"On {first}, start RKE2.", start),
        ]
        if others:
            # What they hold besides the database is under the token that they had.
            stale = [f"{_DATA}/{part}" for part in (("db", "tls", "cred") if other_token else ("db",))]
            text = f"On {', then '.join(others)}, drop the old data and join again."
            steps.append(RestoreStep(text, [shlex.join(["rm", "-rf", *stale]), *start]))
        return [*steps, self._settle("rancher")]

    def of_rancher_data(self, *, same_cluster: bool, operator: tuple[str, str] | None) -> list[RestoreStep]:
        """`operator` is its charts' repository and version, if the cluster lacks it."""
        namespace, charts = names.NAMESPACE, ["rancher-backup-crd", "rancher-backup"]
        helm = ["helm", "--kubeconfig", self._kubeconfig, "--namespace", namespace]
        # Pruning deletes what the backup lacks, which on another cluster includes that cluster's own objects.
        spec: dict[str, Any] = {"backupFilename": self._snapshot, "prune": same_cluster}
        steps, secrets = [self._local_access()], {}
        if self._snapshot.endswith(".enc"):
            spec["encryptionConfigSecretName"] = _RESTORE_ENCRYPTION
            secrets[_RESTORE_ENCRYPTION] = {names.ENCRYPTION_FILE: self._secret("rancherBackupEncryption")}
        if operator:
            source = ["--repo", operator[0], "--version", operator[1], "--create-namespace", "--wait"]
            installs = [shlex.join([*helm, "install", chart, chart, *source]) for chart in charts]
            steps.append(RestoreStep("Install the operator for the time of the restore, and not Rancher.", installs))
            without_line_end = (f"{command} | tr -d '\\n'" for command in self._bucket_key())
            secrets[_RESTORE_KEYS] = dict(zip(("accessKey", "secretKey"), without_line_end, strict=True))
            spec["storageLocation"] = {"s3": self._storage_location()}
        if secrets:
            steps.append(
                RestoreStep("Hand the operator its keys.", [self._put_secret(*one) for one in secrets.items()])
            )
        restore = {"apiVersion": names.API_VERSION, "kind": "Restore", "metadata": {"name": "restore"}, "spec": spec}
        made = "restores.resources.cattle.io/restore"
        steps.append(
            RestoreStep(
                "Restore, and wait for it. The operator stops Rancher meanwhile; its clusters run on.",
                [
                    f"printf %s {shlex.quote(json.dumps(restore))} | {self._kubectl('create', '--filename=-')}",
                    self._kubectl("wait", made, "--for=condition=Ready", "--timeout=60m"),
                ],
            )
        )
        tidy = [self._kubectl("delete", made)]
        tidy += [self._kubectl("-n", namespace, "delete", "secret", name) for name in secrets]
        tidy += [shlex.join([*helm, "uninstall", *reversed(charts)])] * bool(operator)
        return [*steps, RestoreStep("Remove what these steps added.", tidy), self._settle("rancher")]

    def _storage_location(self) -> dict[str, str]:
        place = {"bucketName": self._target("bucket"), "endpointCA": names.encoded_ca(self._target("endpoint_ca"))}
        place |= {part: self._target(part) for part in ("endpoint", "region", "folder")}
        return {**place, "credentialSecretName": _RESTORE_KEYS, "credentialSecretNamespace": names.NAMESPACE}

    def _put_secret(self, name: str, commands: Mapping[str, str]) -> str:
        files = (f"--from-file={key}=<({command})" for key, command in commands.items())
        return " ".join([self._kubectl("-n", names.NAMESPACE, "create", "secret", "generic", name), *files])

    def _local_access(self) -> RestoreStep:
        if MANAGEMENT.keys["kubeconfig"] not in self._outputs:
            where = f"From {self._outputs['rancherUrl']}, download the kubeconfig of the cluster local"
            return RestoreStep(f"{where} as {self._kubeconfig}.")
        command = self._ranchstack("kubeconfig", LOCAL, "--file", self._kubeconfig)
        return RestoreStep("Get the management cluster's kubeconfig.", [command])

    def _settle(self, version: str) -> RestoreStep:
        """The refresh finds what the restore took back. It comes second, because it needs Rancher to answer."""
        return RestoreStep(
            "Bring it in line with the settings. To stay on a version from before an upgrade, first write it into "
            f"the settings, and add `--allow rollback:{version}`.",
            [self._ranchstack("up", "--force"), self._ranchstack("up", "--refresh")],
        )

    def _bucket_key(self) -> list[str]:
        return [self._secret(f"{SNAPSHOTS.keys[part]}.{self._cluster}") for part in ("access_key", "secret_key")]

    def _target(self, part: str) -> str:
        return str(self._outputs[SNAPSHOTS.keys[part]][self._cluster])

    def _secret(self, output: str) -> str:
        return self._ranchstack("output", output, "--show-secrets")

    def _ranchstack(self, command: str, *args: str) -> str:
        return shlex.join(["ranchstack", command, self._environment, *args])

    def _kubectl(self, *args: str) -> str:
        return shlex.join(["kubectl", "--kubeconfig", self._kubeconfig, *args])
