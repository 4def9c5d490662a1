"""Sends snapshots to an existing bucket. It creates nothing, so it needs no cloud account or SDK."""

from pulumi import Input

from ..access import SnapshotTarget
from ..aws import s3_endpoint
from .settings import ExistingBucketSettings


def endpoint_of(settings: ExistingBucketSettings) -> str:
    return settings.endpoint or s3_endpoint(settings.region)


def existing_target(
    settings: ExistingBucketSettings,
    cluster: str,
    *,
    default_folder: str,
    access_key: Input[str],
    secret_key: Input[str],
    ca: Input[str] = "",
) -> SnapshotTarget:
    """Return a cluster's target.

    Pruning counts every object in a folder, so environments that share a bucket need different values of
    `default_folder`.
    """
    return SnapshotTarget(
        bucket=settings.bucket,
        region=settings.region,
        endpoint=endpoint_of(settings),
        folder=f"{settings.folder or default_folder}/{cluster}",
        access_key=access_key,
        secret_key=secret_key,
        endpoint_ca=ca,
    )
