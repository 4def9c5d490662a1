"""Lists the tokens in a token store. Each is read to verify that it is available, and only its hash is returned."""

import json
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from ranchstack.components.server_tokens.names import token_hash

from . import aws
from .calls import probe


@dataclass(frozen=True, kw_only=True)
class Parameter:
    name: str
    region: str
    role: str | None = None


@dataclass(frozen=True, kw_only=True)
class VaultSecret:
    name: str
    vault: str
    subscription: str
    tenant: str | None = None


Location = Parameter | VaultSecret


@dataclass(frozen=True)
class Entry:
    """One token in a store. It has either a `hash`, or the `problem` that keeps it from being read."""

    location: Location
    stored_at: datetime
    hash: str | None = None
    problem: str | None = None


@probe("listing the tokens in Parameter Store")
async def in_parameters(
    folder: str, *, region: str, account: str | None, role: str | None, bundled: bool
) -> list[Entry]:
    """Return the tokens under `folder`.

    `bundled` is for the management cluster, which keeps each token together with its CAs in a subfolder's `keys`.
    """
    from botocore.exceptions import BotoCoreError, ClientError

    def entry(parameter: dict[str, Any]) -> Entry:
        location = Parameter(name=parameter["Name"], region=region, role=role)
        stored_at = parameter["LastModifiedDate"].astimezone(UTC)
        try:
            value = _decrypted(ssm, location.name)
        except ClientError as error:
            return Entry(location, stored_at, problem=str(error))
        return Entry(location, stored_at, hash=token_hash(json.loads(value)["token"] if bundled else value))

    try:
        ssm = _parameter_store(region, account, role)
        # They are listed without decryption, because one disabled KMS key would fail the whole page.
        pages = ssm.get_paginator("get_parameters_by_path").paginate(Path=folder, Recursive=bundled)
        listed = [parameter for page in pages for parameter in page["Parameters"]]
        return [entry(parameter) for parameter in listed if not bundled or parameter["Name"].endswith("/keys")]
    except (BotoCoreError, ClientError) as error:
        fix = "Use AWS credentials with the permissions in docs/server-tokens.md."
        raise RuntimeError(f"The parameters under {folder} in {region} cannot be listed: {error}. {fix}") from None


@probe("listing the tokens in the key vault")
async def in_vault(vault: str, tags: dict[str, str], tenant: str | None, subscription: str) -> list[Entry]:
    """Return the tokens that have all of `tags`."""
    from .key_vault import VaultRefusal, open_vault

    def entry(name: str, stored_at: datetime | None) -> Entry:
        assert stored_at, "Key Vault dates every secret"
        location = VaultSecret(name=name, vault=vault, subscription=subscription, tenant=tenant)
        try:
            return Entry(location, stored_at, hash=token_hash(client.value_of(name)))
        except VaultRefusal as refusal:
            return Entry(location, stored_at, problem=str(refusal))

    with open_vault(vault, tenant, subscription) as client:
        tagged = [secret for secret in client.secrets() if tags.items() <= (secret.tags or {}).items()]
        return [entry(str(secret.name), secret.created_on) for secret in tagged]


def value_at(location: Location) -> str:
    """Return a stored secret. This is for other probes: the value must not leave the probe process."""
    if isinstance(location, VaultSecret):
        from .key_vault import open_vault

        with open_vault(location.vault, location.tenant, location.subscription) as client:
            return client.value_of(location.name)
    return _decrypted(aws.client("ssm", location.region, location.role), location.name)


def _decrypted(ssm: Any, name: str) -> str:
    return str(ssm.get_parameter(Name=name, WithDecryption=True)["Parameter"]["Value"])


def _parameter_store(region: str, account: str | None, role: str | None) -> Any:
    # Another account's store would look like an empty one.
    if account and (actual := aws.client("sts", region, role).get_caller_identity()["Account"]) != account:
        raise RuntimeError(f"The AWS credentials are for account {actual}. Use those for aws.accountId, {account}.")
    return aws.client("ssm", region, role)
