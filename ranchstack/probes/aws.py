"""The AWS credentials that the providers would use."""

from typing import Any


def client(service: str, region: str, role: str | None) -> Any:
    import boto3

    session = boto3.Session(region_name=region)
    if role:
        taken = session.client("sts").assume_role(RoleArn=role, RoleSessionName="ranchstack")["Credentials"]
        session = boto3.Session(taken["AccessKeyId"], taken["SecretAccessKey"], taken["SessionToken"], region)
    return session.client(service)
