"""Provides facts about AWS that several components need, and builds IAM policy documents."""

import json
from collections.abc import Sequence
from typing import Any

Statement = dict[str, Any]


def partition(region: str) -> str:
    if region.startswith("cn-"):
        return "aws-cn"
    return "aws-us-gov" if region.startswith("us-gov-") else "aws"


def s3_endpoint(region: str) -> str:
    return f"s3.{region}.amazonaws.com" + (".cn" if partition(region) == "aws-cn" else "")


def allow(actions: Sequence[str], resource: str | Sequence[str]) -> Statement:
    return {"Effect": "Allow", "Action": list(actions), "Resource": resource}


def document(*statements: Statement) -> str:
    return json.dumps({"Version": "2012-10-17", "Statement": statements})


def deny(actions: Sequence[str], resource: str | Sequence[str]) -> Statement:
    return {**allow(actions, resource), "Effect": "Deny"}


def ec2_trust_policy(region: str) -> str:
    service = "ec2.amazonaws.com" + (".cn" if partition(region) == "aws-cn" else "")
    return document({"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"Service": service}})
