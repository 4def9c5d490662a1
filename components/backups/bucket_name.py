"""Computes the name of a bucket that we create. Users' state depends on it: never change the result."""

from ..naming import physical_name

_ACCOUNT_SUFFIX_LENGTH = len("-123456789012")


def default_bucket_name(name_prefix: str, account_id: str) -> str:
    """Return the name. The account's id makes it globally unique."""
    return f"{physical_name(name_prefix, 'etcd', limit=63 - _ACCOUNT_SUFFIX_LENGTH)}-{account_id}"
