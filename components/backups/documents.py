"""Builds the bucket policy and the policy of each cluster's IAM user."""

from ..aws import allow, document, partition


def _bucket_arn(bucket: str, region: str) -> str:
    return f"arn:{partition(region)}:s3:::{bucket}"


def tls_only_policy(bucket: str, region: str) -> str:
    arn = _bucket_arn(bucket, region)
    return document(
        {
            "Sid": "DenyPlainHttp",
            "Effect": "Deny",
            "Principal": "*",
            "Action": "s3:*",
            "Resource": [arn, f"{arn}/*"],
            "Condition": {"Bool": {"aws:SecureTransport": "false"}},
        }
    )


def snapshot_policy(bucket: str, region: str, folder: str) -> str:
    """Allow one folder. Without `s3:DeleteObjectVersion`, a stolen key can hide snapshots but not destroy them."""
    arn = _bucket_arn(bucket, region)
    return document(
        # RKE2 checks that the bucket exists with no prefix, so listing cannot be limited to the folder.
        allow(["s3:GetBucketLocation", "s3:ListBucket"], arn),
        allow(["s3:AbortMultipartUpload", "s3:DeleteObject", "s3:GetObject", "s3:PutObject"], f"{arn}/{folder}/*"),
    )
