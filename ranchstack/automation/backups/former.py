"""The snapshots of what has been removed or destroyed. Its own key went with it, so another must read them."""

from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from ranchstack.components.aws import s3_endpoint
from ranchstack.components.backups.bucket_name import default_bucket_name
from ranchstack.components.backups.existing import endpoint_of
from ranchstack.components.backups.names import default_folder
from ranchstack.components.errors import Refused
from ranchstack.program.config.environment import Environment
from ranchstack.program.layers.backups.inputs import BackupInputs
from ranchstack.program.layers.backups.outputs import SNAPSHOTS

from ..pulumi_cli.backend import Backend
from ..pulumi_cli.engine import Engine
from .inventory import ClusterBackups, Snapshot, writers


def former_backups(
    backend: Backend, engine: Engine, environment: Environment, outputs: Mapping[str, Any], only: str | None
) -> list[ClusterBackups]:
    """Raises `EngineError` if the bucket cannot be listed."""
    settings = environment.settings
    if live := writers(settings, outputs):  # every key may list the whole bucket
        bucket = {field: outputs[key][live[0]] for field, key in SNAPSHOTS.keys.items()}
        root, bucket["ca"] = bucket.pop("folder").removesuffix(live[0]), bucket.pop("endpoint_ca")
    elif place := _by_the_settings(backend, environment):
        bucket, root = place
    else:
        return []
    asked = {"bucket": bucket, "root": root, "skip": live, "only": only, "role": settings.aws.assume_role_arn}
    return [
        ClusterBackups(
            cluster=name,
            location=f"s3://{bucket['bucket']}/{root}{name}/",
            interval=timedelta(),
            snapshots=list(map(Snapshot.of, listed)),
            deployed=False,
        )
        for name, listed in engine.probe("former_folders", "listings", **asked).items()
    ]


def _by_the_settings(backend: Backend, environment: Environment) -> tuple[dict[str, str], str] | None:
    """Return the bucket and the prefix of its folders, or None if no bucket can have outlived the environment."""
    settings, prefix = environment.settings, environment.name_prefix
    backups, account = settings.backups, settings.aws.account_id
    assert backups
    if backups.kind == "managed":
        name = backups.bucket or (account and default_bucket_name(prefix, account))
        return (
            ({"bucket": name, "region": backups.region, "endpoint": s3_endpoint(backups.region)}, "") if name else None
        )
    if not (stack := next(iter(backend.resource_counts()), None)):
        fix = f"Run `ranchstack create-stacks {environment.name}` first."
        raise Refused.because("backups", f"it is not deployed, and no stack can decrypt the bucket's key. {fix}")
    backend.link_settings(stack)
    secrets = backend.secrets(stack)
    bucket = {
        "bucket": backups.bucket,
        "region": backups.region,
        "endpoint": endpoint_of(backups),
        "ca": environment.inputs_of(BackupInputs).ca,
        "access_key": secrets["backupAccessKey"].strip(),
        "secret_key": secrets["backupSecretKey"].strip(),
    }
    return bucket, f"{backups.folder or default_folder(prefix)}/"
