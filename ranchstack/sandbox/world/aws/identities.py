"""Looks up the IAM policies of a key, or of a cluster's nodes. These calls block."""

from ..documents import Document
from .gateway import Region


def key_policies(region: Region, access_key: str) -> list[Document] | None:
    """Return the key's policies, or `None` if no user of the account has that key."""
    iam = region.client("iam")
    for name in (user["UserName"] for user in iam.list_users()["Users"]):
        keys = iam.list_access_keys(UserName=name)["AccessKeyMetadata"]
        if any((key["AccessKeyId"], key["Status"]) == (access_key, "Active") for key in keys):
            policies = iam.list_user_policies(UserName=name)["PolicyNames"]
            return [iam.get_user_policy(UserName=name, PolicyName=policy)["PolicyDocument"] for policy in policies]
    return None


def node_policies(region: Region) -> list[Document] | None:
    """Return the policies of the roles in the account's instance profiles, or `None` if it has none."""
    iam = region.client("iam")
    profiles = iam.list_instance_profiles()["InstanceProfiles"]
    roles = [role["RoleName"] for profile in profiles for role in profile["Roles"]]
    policies = [
        iam.get_role_policy(RoleName=role, PolicyName=policy)["PolicyDocument"]
        for role in roles
        for policy in iam.list_role_policies(RoleName=role)["PolicyNames"]
    ]
    return policies if roles else None
