"""The IAM keys with which snapshots are written."""

from typing import Any

from ranchstack.components.backups.settings import ExistingBucketSettings, ManagedBucketSettings
from ranchstack.components.cluster.rke2.plan import SNAPSHOT_SECRET
from ranchstack.components.errors import Problem, Refused
from ranchstack.program.config.settings import LOCAL, RANCHER_DATA
from ranchstack.program.layers.backups.outputs import SNAPSHOTS
from ranchstack.program.layers.downstream.outputs import DOWNSTREAM
from ranchstack.program.stacks import Part

from ..pulumi_cli.state import Resource
from .steps import Key, Steps, Turn

# IAM takes seconds, and now and then a minute, to tell S3 of a new key.
_PROOF_SECONDS = 120
# The layer and the Secret's logical name, and its entry that holds the access key.
_IN_SECRETS = {
    LOCAL: ("cluster", f"cluster.{SNAPSHOT_SECRET}", "etcd-s3-access-key"),
    RANCHER_DATA: ("rancher", "rancher.backup.rancher-backup-keys", "accessKey"),
}


class BackupKeys(Steps):
    plan = (
        "make a second IAM key, try it on the bucket, hand it over, and delete the old one once nothing holds it. "
        "A downstream cluster restarts its etcd nodes one by one."
    )

    def keys(self) -> list[Key]:
        settings = self.run.environment.settings
        if isinstance(settings.backups, ExistingBucketSettings):
            raise Refused.because(
                "backups.bucket",
                "its key is yours, so only you can make another. Make a second key with the same rights, put it in "
                f"the secrets backupAccessKey and backupSecretKey, and run `ranchstack up {self.run.name}`. Revoke "
                f"the old key once `ranchstack backup now` has worked for each cluster.",
            )
        if not (settings.backups and settings.backup_folders):
            raise Refused.because("backups", "nothing here writes to a bucket, so there is no key to rotate.")
        return [self._key(cluster) for cluster in self.run.chosen(settings.backup_folders)]

    def _key(self, cluster: str) -> Key:
        if cluster in _IN_SECRETS:
            layer, holder, _ = _IN_SECRETS[cluster]
            consumer = Part(layer)
        else:
            consumer = Part(DOWNSTREAM.layer, cluster)
            holder = f"{consumer}.{'cluster' if self._is_rke1(cluster) else 'snapshots'}"
        name = f"{SNAPSHOTS.layer}.{cluster}"
        return Key(
            name=name,
            cluster=cluster,
            stack=self.run.stack_of(Part(SNAPSHOTS.layer)),
            resource=f"{name}.key",
            consumer=self.run.stack_of(consumer),
            holders=(holder,),
        )

    def label(self, key: Resource) -> str:
        return str(key["id"])

    def require_room(self, turns: list[Turn]) -> None:
        """IAM allows a user two keys, inactive ones included."""
        if not turns:
            return
        settings, resources = self.run.environment.settings, self.run.resources(turns[0].key.stack)
        assert isinstance(settings.backups, ManagedBucketSettings)
        # A user that is not there yet shows in the preview.
        users = {turn.key.name: user["id"] for turn in turns if (user := resources.get(f"{turn.key.name}.user"))}
        account = {"region": settings.backups.region, "role": settings.aws.assume_role_arn}
        listed = self.run.engine.probe("backup_keys", "listed", users=list(users.values()), **account)
        ours = {resource.get("id") for resource in resources.values()}
        if problems := [
            Problem(name, f"the IAM user {user} has a key that is not ours ({key}), and may have only two. Delete it.")
            for name, user in users.items()
            for key in listed[user]
            if key not in ours
        ]:
            raise Refused(problems)

    def unproved(self, turns: list[Turn]) -> dict[str, str]:
        outputs = self.run.outputs(turns[0].key.stack)
        asked = {
            turn.key.name: {
                **{
                    one: outputs[SNAPSHOTS.keys[one]][turn.key.cluster]
                    for one in ("endpoint", "region", "bucket", "folder")
                },
                "access_key": self.new_key(turn)["id"],
                "secret_key": self.new_key(turn)["outputs"]["secret"],
            }
            for turn in turns
        }
        left = self._ask("unproved", turns, asked, min(_PROOF_SECONDS, self.run.wait_seconds))
        return {
            turn.key.name: f"The new key is not proved, so the old one stays in use: {left[turn.key.name]}. "
            f"If only the nodes may reach the bucket, add {self.consent('proof', turn)}."
            for turn in turns
            if turn.key.name in left
        }

    def lagging(self, turns: list[Turn]) -> dict[str, str]:
        asked = {turn.key.name: {"access_key": self.new_key(turn)["id"], **self._holder(turn.key)} for turn in turns}
        left = self._ask("lagging", turns, asked, self.run.wait_seconds)
        return {
            turn.key.name: f"The old key stays valid, because {left[turn.key.name]}. To revoke it all the same, "
            f"add {self.consent('consumers', turn)}."
            for turn in turns
            if turn.key.name in left
        }

    def farewell(self, turn: Turn, old: str) -> str:
        # Rancher pairs the access key in a snapshot's record with the cluster's present secret key.
        stale = " Rancher cannot prune the snapshots that it wrote from S3: delete them yourself when they are old."
        return f"The key {old} is deleted.{stale * self._is_rke1(turn.key.cluster)}"

    def _ask(self, question: str, turns: list[Turn], asked: dict[str, Any], seconds: float) -> dict[str, str]:
        return self.run.until_none(
            lambda names: self.run.engine.probe("backup_keys", question, keys={name: asked[name] for name in names}),
            {turn.key.name: turn.key.stack for turn in turns},
            seconds,
        )

    def _holder(self, key: Key) -> dict[str, Any]:
        """Where to look, and the way in that the consumer's last `up` used."""
        holder = self.run.resources(key.consumer)[key.holders[0]]
        way_in = self.run.provider_inputs(key.consumer, holder)
        if key.cluster in _IN_SECRETS:
            place = {field: holder["inputs"]["metadata"][field] for field in ("namespace", "name")}
            return {"kind": "secret", "kubeconfig": way_in["kubeconfig"], "entry": _IN_SECRETS[key.cluster][2], **place}
        rancher = {"url": way_in["apiUrl"], "token": way_in["tokenKey"], "ca": way_in.get("caCerts", "")}
        if self._is_rke1(key.cluster):
            return {"kind": "rke1", "cluster_id": holder["id"], **rancher}
        return {"kind": "rke2", "cluster": key.cluster, **rancher}

    def _is_rke1(self, cluster: str) -> bool:
        return getattr(self.run.environment.settings.downstream.get(cluster), "kind", None) == "rke1"
