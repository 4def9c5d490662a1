"""Builds the IAM policy of the servers' role."""

from ...aws import allow, deny, document
from .settings import MAX_SERVERS

_LOCKOUT_TAGS = [f"server-{number}" for number in range(MAX_SERVERS)]
_READ = ["ssm:GetParameter", "ssm:GetParameters"]
_TAG = ["ssm:AddTagsToResource"]


def server_policy(*, keys: str, plan: str, encryption_key: str) -> str:
    """Return the policy, given ARNs.

    A server reads the keys once, then tags them with its own ARN, which permanently denies it further access.
    """
    return document(
        allow(["ssm:GetParameter"], [keys, plan]),
        allow(["kms:Decrypt"], encryption_key),
        allow(["ssm:ListTagsForResource"], keys),
        {**allow(_TAG, keys), "Condition": {"ForAllValues:StringEquals": {"aws:TagKeys": _LOCKOUT_TAGS}}},
        *(
            {
                **deny([*_READ, *_TAG], keys),
                "Condition": {"StringEquals": {f"ssm:resourceTag/{tag}": "${ec2:SourceInstanceARN}"}},
            }
            for tag in _LOCKOUT_TAGS
        ),
        # AWS's policy for Session Manager allows reading every parameter in the account.
        {"Effect": "Deny", "Action": _READ, "NotResource": [keys, plan]},
    )
