"""Creates the S3 bucket for etcd snapshots, with an IAM user for each cluster."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import pulumi_aws as aws
from pulumi import ComponentResource, Input, InvokeOptions, Output, ResourceOptions

from ..access import SnapshotTarget
from ..aws import s3_endpoint
from ..errors import Refused
from ..generations import KeyGenerations, generation_name
from ..outputs import after
from . import names
from .bucket_name import default_bucket_name
from .documents import snapshot_policy, tls_only_policy
from .settings import ManagedBucketSettings


@dataclass(frozen=True, kw_only=True)
class EtcdBackupsArgs:
    settings: ManagedBucketSettings
    name_prefix: Input[str]
    """The prefix of the names of the bucket and the users."""
    clusters: Sequence[str]
    """The clusters' names. Each gets a folder, and a user that cannot read or write the other folders."""
    account_id: Input[str] | None = None
    """The suffix that makes the bucket's name globally unique. The default is the provider's account."""
    disposable: bool = False
    """Whether destroy may delete the bucket and its contents."""
    key_generations: Mapping[str, KeyGenerations] = field(default_factory=dict)
    """The key generations of each cluster whose key is being rotated, or has been."""


class EtcdBackups(ComponentResource):
    """A private, versioned, encrypted, TLS-only bucket with one IAM user for each cluster."""

    bucket: Output[str]
    targets: dict[str, SnapshotTarget]
    keys: dict[str, dict[int, aws.iam.AccessKey]]
    """The IAM access keys, by cluster and generation."""

    def __init__(self, name: str, args: EtcdBackupsArgs, opts: ResourceOptions | None = None) -> None:
        if problems := list(names.user_clashes(args.clusters)):
            raise Refused(problems)
        super().__init__("ranchstack:index:EtcdBackups", name, None, opts)
        self.bucket = self._bucket(name, args)
        self.keys = {}
        self.targets = {cluster: self._snapshot_target(f"{name}.{cluster}", cluster, args) for cluster in args.clusters}
        self.register_outputs({"bucket": self.bucket})

    def _bucket_name(self, args: EtcdBackupsArgs) -> Output[str]:
        if args.settings.bucket:
            return Output.from_input(args.settings.bucket)
        account = args.account_id or aws.get_caller_identity_output(opts=InvokeOptions(parent=self)).account_id
        return Output.all(args.name_prefix, account).apply(lambda known: default_bucket_name(*known))

    def _bucket(self, name: str, args: EtcdBackupsArgs) -> Output[str]:
        # A retained bucket must stay private, encrypted and pruned, so its configuration is retained with it.
        kept = ResourceOptions(parent=self, retain_on_delete=not args.disposable)
        bucket_name = self._bucket_name(args)
        created = aws.s3.Bucket(
            f"{name}.bucket",
            bucket=bucket_name,
            force_destroy=args.disposable,
            opts=kept.merge(ResourceOptions(protect=not args.disposable)),
        )
        bucket = after(bucket_name, created)
        private = aws.s3.BucketPublicAccessBlock(
            f"{name}.private",
            bucket=bucket,
            block_public_acls=True,
            block_public_policy=True,
            ignore_public_acls=True,
            restrict_public_buckets=True,
            opts=kept,
        )
        versioning = aws.s3.BucketVersioning(
            f"{name}.versioning", bucket=bucket, versioning_configuration={"status": "Enabled"}, opts=kept
        )
        encryption = aws.s3.BucketServerSideEncryptionConfiguration(
            f"{name}.encryption",
            bucket=bucket,
            rules=[{"apply_server_side_encryption_by_default": {"sse_algorithm": "AES256"}}],
            opts=kept,
        )
        tls_only = aws.s3.BucketPolicy(
            f"{name}.tls-only",
            # S3 refuses a policy and an access block that arrive at the same moment.
            bucket=after(bucket, private),
            policy=bucket.apply(lambda bucket: tls_only_policy(bucket, args.settings.region)),
            opts=kept,
        )
        # Nothing waits for this one: the provider takes a minute to confirm it.
        aws.s3.BucketLifecycleConfiguration(
            f"{name}.expiry",
            bucket=after(bucket, versioning),
            rules=[
                {
                    "id": "expire-old-versions",
                    "status": "Enabled",
                    "filter": {},
                    "noncurrent_version_expiration": {"noncurrent_days": args.settings.old_version_days},
                    "expiration": {"expired_object_delete_marker": True},
                    "abort_incomplete_multipart_upload": {"days_after_initiation": 7},
                }
            ],
            opts=kept,
        )
        return after(bucket, versioning, encryption, tls_only)

    def _snapshot_target(self, name: str, cluster: str, args: EtcdBackupsArgs) -> SnapshotTarget:
        child, region = ResourceOptions(parent=self), args.settings.region
        user = aws.iam.User(
            f"{name}.user",
            name=Output.from_input(args.name_prefix).apply(lambda prefix: names.user_name(prefix, cluster)),
            opts=child,
        )
        policy = aws.iam.UserPolicy(
            f"{name}.policy",
            name="etcd-snapshots",
            user=user.name,
            policy=self.bucket.apply(lambda bucket: snapshot_policy(bucket, region, cluster)),
            opts=child,
        )
        generations = args.key_generations.get(cluster, KeyGenerations())
        self.keys[cluster] = {
            generation: aws.iam.AccessKey(generation_name(f"{name}.key", generation), user=user.name, opts=child)
            for generation in generations.all
        }
        key = self.keys[cluster][generations.in_use]
        return SnapshotTarget(
            bucket=self.bucket,
            region=Output.from_input(region),
            endpoint=Output.from_input(s3_endpoint(region)),
            folder=Output.from_input(cluster),
            access_key=after(key.id, policy),
            secret_key=Output.secret(key.secret),
        )
