"""The server tokens in a store. Each is read, which proves that it is at hand, and only its hash is returned."""

import json
from datetime import UTC, datetime
from typing import Any

from ranchstack.components.server_tokens.names import token_hash

from . import aws

Entry = dict[str, str]
"""`name` and `time`, with either `hash` or `problem`."""


async def in_parameters(region: str, account: str | None, role: str | None, folder: str, bundled: bool) -> list[Entry]:
    """With `bundled`, the management cluster's: each is in a subfolder's `keys`, together with the CAs."""
    from botocore.exceptions import BotoCoreError, ClientError

    def described(parameter: dict[str, Any]) -> Entry:
        entry = {"name": parameter["Name"], "time": parameter["LastModifiedDate"].astimezone(UTC).isoformat()}
        try:
            value = ssm.get_parameter(Name=parameter["Name"], WithDecryption=True)["Parameter"]["Value"]
        except ClientError as error:
            return {**entry, "problem": str(error)}
        return {**entry, "hash": token_hash(json.loads(value)["token"] if bundled else value)}

    try:
        ssm = _parameter_store(region, account, role)
        # Listed without decryption, because one key that is disabled would fail the whole page.
        pages = ssm.get_paginator("get_parameters_by_path").paginate(Path=folder, Recursive=bundled)
        listed = [parameter for page in pages for parameter in page["Parameters"]]
        return [described(one) for one in listed if not bundled or one["Name"].endswith("/keys")]
    except (BotoCoreError, ClientError) as error:
        cure = "Use AWS credentials with the rights in docs/server-tokens.md."
        raise RuntimeError(f"The parameters under {folder} in {region} cannot be listed: {error}. {cure}") from None


def _parameter_store(region: str, account: str | None, role: str | None) -> Any:
    # Another account's store would look like an empty one.
    if account and (actual := aws.client("sts", region, role).get_caller_identity()["Account"]) != account:
        raise RuntimeError(f"The AWS credentials are for account {actual}. Use some for aws.accountId, {account}.")
    return aws.client("ssm", region, role)


def value_at(source: dict[str, Any]) -> str:
    """Return what is kept at the `source` of a `KeptToken`. It is for other probes, and must not leave this process."""
    if "vault" in source:
        from .key_vault import open_vault

        with open_vault(source["vault"], source["tenant"]) as opened:
            return opened.value_of(source["name"])
    ssm = aws.client("ssm", source["region"], source["role"])
    return str(ssm.get_parameter(Name=source["name"], WithDecryption=True)["Parameter"]["Value"])


async def in_vault(vault: str, tags: dict[str, str], tenant: str | None) -> list[Entry]:
    from .key_vault import VaultRefusal, open_vault

    def described(secret: dict[str, Any]) -> Entry:
        name, created = secret["id"].rpartition("/")[2], datetime.fromtimestamp(secret["attributes"]["created"], UTC)
        entry = {"name": name, "time": created.isoformat()}
        try:
            return {**entry, "hash": token_hash(opened.value_of(name))}
        except VaultRefusal as refusal:
            return {**entry, "problem": str(refusal)}

    with open_vault(vault, tenant) as opened:
        return [described(secret) for secret in opened.secrets() if tags.items() <= (secret.get("tags") or {}).items()]
