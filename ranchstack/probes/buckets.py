"""Checks whether the bucket that an environment would create already exists."""

from ranchstack.components.backups.bucket_name import default_bucket_name

from . import aws
from .calls import probe


@probe("checking whether the bucket exists")
async def existing(
    name: str | None, *, name_prefix: str, account_id: str | None, region: str, role: str | None
) -> str | None:
    """Return the bucket's name if it exists. Without `name`, look for the default name."""
    from botocore.exceptions import ClientError

    if not name:
        account = account_id or aws.client("sts", region, role).get_caller_identity()["Account"]
        name = default_bucket_name(name_prefix, account)
    try:
        aws.client("s3", region, role).head_bucket(Bucket=name)
    except ClientError:  # there is none, or it is another account's
        return None
    return name
