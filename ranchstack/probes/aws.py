"""The AWS credentials that the providers would use."""

from typing import Any


def client(service: str, region: str, role: str | None) -> Any:
    return _session(region, role).client(service)


def keys(region: str, role: str | None) -> dict[str, str]:
    """Return the credentials as the arguments of a `BucketClient`."""
    if not (found := _session(region, role).get_credentials()):
        raise RuntimeError("there are no AWS credentials. Set those with which you deploy")
    frozen = found.get_frozen_credentials()
    return {"access_key": frozen.access_key, "secret_key": frozen.secret_key, "session_token": frozen.token or ""}


def _session(region: str, role: str | None) -> Any:
    import boto3

    session = boto3.Session(region_name=region)
    if role:
        assumed = session.client("sts").assume_role(RoleArn=role, RoleSessionName="ranchstack")["Credentials"]
        session = boto3.Session(assumed["AccessKeyId"], assumed["SecretAccessKey"], assumed["SessionToken"], region)
    return session
