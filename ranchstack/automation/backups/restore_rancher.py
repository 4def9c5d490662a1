"""The restore of Rancher's data, which the rancher-backup operator carries out."""

import json
import shlex
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any

from ranchstack.components.rancher.backup import names
from ranchstack.components.rancher.backup.names import REPOSITORY
from ranchstack.program.published import MANAGEMENT

from .restoring import Restore
from .steps import RestoreStep

_RESTORE_KEYS, _RESTORE_ENCRYPTION = "rancher-restore-keys", "rancher-restore-encryption"
_CLOCKS_DIFFER = timedelta(minutes=5)


class RancherRestore(Restore):
    def _steps(self) -> list[RestoreStep]:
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
        return self._of_rancher_data(same_cluster=same_cluster, operator=operator)

    def _require_encryption_config(self) -> None:
        cure = "Without the output rancherBackupEncryption of that time, it cannot be restored. See docs/backups.md."
        if not self._outputs.get("rancherBackupEncryption"):
            raise self._refusal(f"it is encrypted, and this environment has no key. {cure}")
        keys = (one for one in self._state("rancher") if one["urn"].endswith("::rancher.backup.key"))
        made = next((key["created"] for key in keys if "created" in key), None)
        if made and self._snapshot.taken + _CLOCKS_DIFFER < datetime.fromisoformat(made):
            raise self._refusal(f"it is older than this environment's encryption key. {cure}")
        self._notes.append("Its encryption config is the output rancherBackupEncryption.")

    def _of_rancher_data(self, *, same_cluster: bool, operator: tuple[str, str] | None) -> list[RestoreStep]:
        """`operator` is its charts' repository and version, if the cluster lacks it."""
        namespace, charts = names.NAMESPACE, ["rancher-backup-crd", "rancher-backup"]
        helm = ["helm", "--kubeconfig", self._shell.kubeconfig, "--namespace", namespace]
        # Pruning deletes what the backup lacks, which on another cluster includes that cluster's own objects.
        spec: dict[str, Any] = {"backupFilename": self._snapshot.name, "prune": same_cluster}
        steps, secrets = [self._shell.local_access()], {}
        if self._snapshot.name.endswith(".enc"):
            spec["encryptionConfigSecretName"] = _RESTORE_ENCRYPTION
            secrets[_RESTORE_ENCRYPTION] = {names.ENCRYPTION_FILE: self._shell.secret("rancherBackupEncryption")}
        if operator:
            source = ["--repo", operator[0], "--version", operator[1], "--create-namespace", "--wait"]
            installs = [shlex.join([*helm, "install", chart, chart, *source]) for chart in charts]
            steps.append(RestoreStep("Install the operator for the time of the restore, and not Rancher.", installs))
            without_line_end = (f"{command} | tr -d '\\n'" for command in self._shell.bucket_key())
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
                    f"printf %s {shlex.quote(json.dumps(restore))} | {self._shell.kubectl('create', '--filename=-')}",
                    self._shell.kubectl("wait", made, "--for=condition=Ready", "--timeout=60m"),
                ],
            )
        )
        tidy = [self._shell.kubectl("delete", made)]
        tidy += [self._shell.kubectl("-n", namespace, "delete", "secret", name) for name in secrets]
        tidy += [shlex.join([*helm, "uninstall", *reversed(charts)])] * bool(operator)
        return [*steps, RestoreStep("Remove what these steps added.", tidy), self._shell.settle("rancher")]

    def _storage_location(self) -> dict[str, str]:
        place = {
            "bucketName": self._shell.target("bucket"),
            "endpointCA": names.encoded_ca(self._shell.target("endpoint_ca")),
        }
        place |= {part: self._shell.target(part) for part in ("endpoint", "region", "folder")}
        return {**place, "credentialSecretName": _RESTORE_KEYS, "credentialSecretNamespace": names.NAMESPACE}

    def _put_secret(self, name: str, commands: Mapping[str, str]) -> str:
        files = (f"--from-file={key}=<({command})" for key, command in commands.items())
        return " ".join([self._shell.kubectl("-n", names.NAMESPACE, "create", "secret", "generic", name), *files])
