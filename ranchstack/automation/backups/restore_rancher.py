"""The restore of Rancher's data, which the rancher-backup operator carries out.

The backup and the cluster are both read first. Together they decide whether Rancher is restored in place, rolled back
in place, or installed anew over the restored data, and whether the operator may delete what the backup lacks.
"""

import json
import shlex
from dataclasses import dataclass
from typing import Any

from ranchstack.components.rancher.backup import names
from ranchstack.components.rancher.values import NAMESPACE as RANCHER_NAMESPACE
from ranchstack.components.settings import release_of
from ranchstack.program.config.settings import LOCAL
from ranchstack.program.layers.cluster.outputs import MANAGEMENT
from ranchstack.program.layers.downstream.outputs import DOWNSTREAM
from ranchstack.program.layers.rancher.footprints import footprints
from ranchstack.program.stacks import Part, stacks_of
from ranchstack.program.versions.rollback import CLEANUP, needs_cleanup

from ..pulumi_cli.engine import EngineError
from ..server_tokens import KeptToken, kept_backup_keys
from .operator_steps import OperatorSteps
from .restoring import Restore
from .steps import RestoreStep

_KEYS, _ENCRYPTION, _RESTORE = "rancher-restore-keys", "rancher-restore-encryption", "restore"
_RANCHER = Part("rancher")


@dataclass(frozen=True, kw_only=True)
class _File:
    version: str | None
    records: list[str]
    """The clusters, machines and nodes that it holds."""
    encrypted: list[str]
    plain: list[str]
    opens: bool
    key: KeptToken | None = None
    """The earlier key that decrypts it, if the present one does not."""


@dataclass(frozen=True, kw_only=True)
class _Cluster:
    id: str
    operator: bool
    rancher: bool
    version: str | None
    records: dict[str, str]
    """Each with its description."""


class RancherRestore(Restore):
    def _steps(self) -> list[RestoreStep]:
        cluster, file = self._read_cluster(), self._read_file()
        cleanup = bool(cluster.version and file.version and needs_cleanup(cluster.version, file.version))
        in_place, same_cluster = cluster.rancher and not cleanup, cluster.id in self._snapshot.name
        recorded = self._outputs.get("rancherVersion")
        runs_newer = _is_newer(cluster.version, file.version)
        newer = [description for path, description in cluster.records.items() if path not in file.records]

        steps = [self._shell.local_access()]
        if in_place:
            self._note_what_stays(newer, same_cluster=same_cluster)
        else:
            self._note_what_is_lost(file, newer)
        if cleanup:
            steps.append(self._cleanup(str(cluster.version)))
        elif in_place and runs_newer:
            scale = self._shell.kubectl("-n", RANCHER_NAMESPACE, "scale", "deployment/rancher", "--replicas=0")
            steps.append(RestoreStep("Stop Rancher, or it would start on the older data and upgrade that.", [scale]))
        # Pruning deletes what the backup lacks, which on another cluster includes that cluster's own objects.
        prune = in_place and same_cluster and not newer
        steps += self._restore(file, prune=prune, install=cleanup or not cluster.operator)
        if not recorded:  # a rebuilt environment, whose state has no release to refresh
            steps += [] if cluster.rancher else [self._remove_earlier_secrets()]
        # After an upgrade by hand, `up` would otherwise see nothing to change, and leave Rancher stopped.
        elif not in_place or (runs_newer and _is_newer(cluster.version, recorded)):
            steps.append(self._refresh_releases(same_cluster=same_cluster))
        return [*steps, self._bring_up(rollback=runs_newer or _is_newer(recorded, file.version))]

    def _read_cluster(self) -> _Cluster:
        if not (kubeconfig := self._outputs.get(MANAGEMENT.keys["kubeconfig"])):
            raise self._not_deployed()
        try:
            return _Cluster(**self._engine.probe("rancher_backups", "management_cluster", kubeconfig=kubeconfig))
        except EngineError as error:
            cure = "If it is lost, first create an empty one, as docs/restores.md says."
            raise self._refusal(f"the management cluster cannot be read: {error}. {cure}") from None

    def _read_file(self) -> _File:
        file, wanted = self._contents(), self._environment.settings.versions.rancher
        if not file.opens:
            file = self._with_kept_key()
        if file.version and release_of(file.version) != release_of(str(wanted)):
            cure = f"Set versions.rancher to {file.version}, and versions.rancherBackup to match. Do not run `up` yet."
            raise self._refusal(f"it holds the data of Rancher {file.version}, and the settings name {wanted}. {cure}")
        if file.version:
            self._notes.append(f"It holds the data of Rancher {file.version}.")
        else:
            self._notes.append(f"It does not say which Rancher wrote it. These steps are right only for {wanted}.")
        if file.key:
            self._notes.append(
                f"It is from an earlier deployment, and {file.key.place} decrypts it. It brings back the admin's "
                "password of that time: first set the secret adminPassword to that, or `up` cannot log in. It also "
                "brings back the clusters of that time: delete those that are gone in Rancher, or `adopt` them."
            )
        elif file.encrypted:
            self._notes.append(f"The output {names.ENCRYPTION_OUTPUT} decrypts it.")
        return file

    def _contents(self, key: KeptToken | None = None) -> _File:
        asked = {"outputs": self._outputs, "name": self._snapshot.name, "kept": key and key.source}
        found = self._engine.probe("rancher_backups", "contents", **asked)
        if found.pop("damaged"):
            raise self._refusal("it is not a whole backup of Rancher. Choose another.")
        return _File(**found, key=key)

    def _with_kept_key(self) -> _File:
        """A file does not say which key encrypted it, so each is tried."""
        try:
            kept = kept_backup_keys(self._engine, self._environment)
        except EngineError as error:
            raise self._refusal(f"it needs an earlier key, which cannot be looked for. {error}") from None
        for key in kept:
            if not key.problem and (file := self._contents(key)).opens:
                return file
        unread = "".join(f" {key.place} cannot be read: {key.problem}." for key in kept if key.problem)
        fix = f"It takes the output {names.ENCRYPTION_OUTPUT} of that time. See docs/restores.md."
        raise self._refusal(f"this environment has no key that decrypts it.{unread} {fix}")

    def _note_what_stays(self, newer: list[str], *, same_cluster: bool) -> None:
        if not same_cluster:
            self._notes.append("It is of another cluster. Rancher supports that only where Rancher has never run.")
        elif newer:
            self._notes.append(
                f"It lacks {_listed(newer)}. Pruning would remove them from Rancher and leave their machines running, "
                "so these steps do not prune: all that was created since the backup stays, users and tokens too."
            )
        else:
            self._notes.append("These steps prune: users, tokens and all else created since the backup are deleted.")

    def _note_what_is_lost(self, file: _File, newer: list[str]) -> None:
        self._notes.append("These steps are for a cluster without Rancher, and install it over the restored data.")
        ids = self._outputs.get(DOWNSTREAM.keys["identifier"], {})
        ours = [f"the cluster {name}" for name in ids if f"{names.CLUSTERS}/{ids[name]}" not in file.records]
        if lost := list(dict.fromkeys([*ours, *newer])):
            self._notes.append(
                f"It lacks {_listed(lost)}. Rancher will not know them, and their machines will run on unmanaged. "
                "For a cluster that is still in the settings, the last `up` creates a new, empty one."
            )

    def _cleanup(self, running: str) -> RestoreStep:
        return RestoreStep(
            f"Rancher {running} cannot go back to that version in place. Remove it and its data from the management "
            f"cluster: run the cleanup job of {CLEANUP}, and then its verify job, which must find nothing. This "
            "cannot be undone, so first take a backup if you can. Downstream clusters run on.",
            [self._shell.ranchstack("backup now", self._cluster)],
        )

    def _restore(self, file: _File, *, prune: bool, install: bool) -> list[RestoreStep]:
        shell, operator = self._shell, OperatorSteps(self._shell, self._environment, self._stack_of(_RANCHER))
        spec: dict[str, Any] = {"backupFilename": self._snapshot.name, "prune": prune}
        steps, secrets = [operator.install()] if install else [], {}
        if file.encrypted:
            spec["encryptionConfigSecretName"] = _ENCRYPTION
            secrets[_ENCRYPTION] = {names.ENCRYPTION_FILE: self._encryption_config(file)}
        # A key of its own, because the restore puts back the operator's key as it was, which may since be revoked.
        without_line_end = (f"{command} | tr -d '\\n'" for command in shell.bucket_key())
        secrets[_KEYS] = dict(zip(("accessKey", "secretKey"), without_line_end, strict=True))
        spec["storageLocation"] = {"s3": self._storage_location()}

        restore = {"apiVersion": names.API_VERSION, "kind": "Restore", "metadata": {"name": _RESTORE}, "spec": spec}
        created = f"restores.resources.cattle.io/{_RESTORE}"
        delete = shell.kubectl("delete", created, "--ignore-not-found")
        # Pruning deletes these Secrets too.
        tidy = [delete, shell.kubectl("-n", names.NAMESPACE, "delete", "secret", *secrets, "--ignore-not-found")]
        return [
            *steps,
            RestoreStep("Hand the operator its keys.", [operator.secret(*secret) for secret in secrets.items()]),
            RestoreStep(
                "Restore, and wait for it. Rancher is down meanwhile; downstream clusters run on.",
                [
                    delete,  # one from an earlier attempt would pass for this one
                    f"printf %s {shlex.quote(json.dumps(restore))} | {shell.kubectl('create', '--filename=-')}",
                    shell.kubectl("wait", created, "--for=condition=Ready", "--timeout=60m"),
                ],
            ),
            RestoreStep("Remove what these steps added.", [*tidy, *([operator.uninstall()] if install else [])]),
        ]

    def _encryption_config(self, file: _File) -> str:
        """Operators before Rancher 2.11 fail on a plain object of a type that their config would encrypt."""
        whole = file.key.command if file.key else self._shell.secret(names.ENCRYPTION_OUTPUT)
        if not file.plain:
            return whole
        narrowed = f".resources = [.resources[0] | .resources = {json.dumps(file.encrypted)}]"
        return f"{whole} | {shlex.join(['jq', narrowed])}"

    def _storage_location(self) -> dict[str, Any]:
        shell, rancher = self._shell, self._environment.settings.installed_rancher
        assert rancher and rancher.backup
        place = {"bucketName": shell.target("bucket"), "endpointCA": names.encoded_ca(shell.target("endpoint_ca"))}
        place |= {part: shell.target(part) for part in ("endpoint", "region", "folder")}
        theirs = rancher.backup.values.get("s3") or {}
        client = {key: theirs[key] for key in ("insecureTLSSkipVerify", "clientConfig") if key in theirs}
        return {**place, **client, "credentialSecretName": _KEYS, "credentialSecretNamespace": names.NAMESPACE}

    def _remove_earlier_secrets(self) -> RestoreStep:
        return RestoreStep(
            "Delete the earlier deployment's certificate and keys, which came back with the data. `up` writes its own, "
            "and refuses to overwrite these. A generated CA is then new, so a cluster that still runs needs its agents "
            "deployed again.",
            [
                self._shell.kubectl("-n", one.namespace, "delete", "secret", *one.secrets, "--ignore-not-found")
                for one in footprints(self._environment, _RANCHER, self._outputs)
            ],
        )

    def _refresh_releases(self, *, same_cluster: bool) -> RestoreStep:
        """Only Kubernetes resources are refreshed: a refresh of Rancher's own would drop them while it is down."""
        has_flux = LOCAL in self._environment.settings.gitops and not same_cluster
        commands = []
        for part in [_RANCHER, *([Part("gitops", LOCAL)] if has_flux else [])]:
            refresh = ["pulumi", "refresh", "--yes", "--stack", self._stack_of(part)]
            refresh += ["--target", f"**$kubernetes:**::{part}.**"]
            commands.append(f"PULUMI_K8S_DELETE_UNREACHABLE=true {shlex.join(refresh)}")
        return RestoreStep("Let Pulumi see which of its releases the cluster has now.", commands)

    def _bring_up(self, *, rollback: bool) -> RestoreStep:
        """The refresh finds what the restore took back. It comes second, because it needs Rancher to answer."""
        first = ["--layer", _RANCHER.layer] if self._environment.settings.layout == "split" else []
        first += ["--allow", "rollback:rancher"] if rollback else []
        return RestoreStep(
            "Bring Rancher up, and then everything in line with the settings. If the first command waits for DNS, "
            "point Rancher's name at the address that it prints, and repeat it.",
            [self._shell.ranchstack("up", "--force", *first), self._shell.ranchstack("up", "--refresh")],
        )

    def _stack_of(self, part: Part) -> str:
        """Returns its name for the Pulumi CLI."""
        stacks = stacks_of(self._environment.name, self._environment.settings)
        return self._backend.name_of(next(stack for stack in stacks if stack.holds(part)))


def _is_newer(version: str | None, than: str | None) -> bool:
    return bool(version and than and release_of(version) > release_of(than))


def _listed(descriptions: list[str], most: int = 8) -> str:
    more = f" and {len(descriptions) - most} more" if len(descriptions) > most else ""
    return ", ".join(descriptions[:most]) + more
