"""Defines the rules for AWS buckets, IAM policies and machines."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from ..record import UNKNOWN, Record, listed
from ..rule import rule, stack_rule

_BUCKET = "aws:s3/bucket:Bucket"
_SWITCHES = ("blockPublicAcls", "blockPublicPolicy", "ignorePublicAcls", "restrictPublicBuckets")


def _settings_of(bucket: Record, kind: str, stack: Sequence[Record]) -> list[Record]:
    name = bucket.input("bucket")
    ours = (one for one in stack if one.type.endswith(f":{kind}"))
    return [one for one in ours if name == UNKNOWN or one.input("bucket") in (name, UNKNOWN)]


def _allowing(policy: Record) -> list[dict[str, Any]]:
    text = policy.input("policy")
    try:  # a project's own code may give a map, or text that contains a secret's placeholder
        document = json.loads(text) if isinstance(text, str) else text
    except ValueError:
        return []
    statements = listed(document.get("Statement")) if isinstance(document, dict) else []
    return [statement for statement in statements if statement.get("Effect") == "Allow"]


@stack_rule(_BUCKET)
def private_bucket(bucket: Record, stack: Sequence[Record]) -> Iterator[str]:
    """Buckets block every kind of public access."""
    blocks = _settings_of(bucket, "BucketPublicAccessBlock", stack)
    if not any(all(map(block.input, _SWITCHES)) for block in blocks):
        yield "the bucket could be made public. Give it a public access block with all four switches on."


@stack_rule(_BUCKET)
def encrypted_bucket(bucket: Record, stack: Sequence[Record]) -> Iterator[str]:
    """Buckets say how their objects are encrypted."""
    if not _settings_of(bucket, "BucketServerSideEncryptionConfiguration", stack):
        yield "the bucket has no encryption configuration. Give it one."


@rule("aws:iam/userPolicy:UserPolicy", "aws:iam/rolePolicy:RolePolicy", "aws:iam/policy:Policy")
def no_wildcard_iam(policy: Record) -> Iterator[str]:
    """IAM policies name the actions and the resources that they allow."""
    for statement in _allowing(policy):
        if "NotAction" in statement or any(re.fullmatch(r"(.*:)?\*", one) for one in listed(statement.get("Action"))):
            yield "a statement allows every action of a service. List the actions."
        if "NotResource" in statement or "*" in listed(statement.get("Resource")):
            yield "a statement allows every resource. List the resources."


@rule("aws:ec2/instance:Instance", "rancher2:index/machineConfigV2:MachineConfigV2")
def imdsv2(machine: Record) -> Iterator[str]:
    """EC2 machines hand out their role's credentials only through IMDSv2."""
    options = "amazonec2Config" if machine.type.startswith("rancher2") else "metadataOptions"
    on_ec2 = options == "metadataOptions" or machine.input(options)
    if on_ec2 and machine.input(f"{options}.httpTokens") not in ("required", UNKNOWN):
        yield "IMDSv1 is on, so a forged request can read the machine's credentials. Set httpTokens to required."
