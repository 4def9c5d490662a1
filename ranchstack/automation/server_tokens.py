"""Which of a cluster's server tokens are kept, and how to fetch each. No token leaves this module."""

import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from ranchstack.components.backups.settings import KeyVaultSettings
from ranchstack.components.server_tokens import names
from ranchstack.program.config.environment import Environment
from ranchstack.program.config.settings import LOCAL
from ranchstack.program.layers.downstream.outputs import SERVER_TOKENS
from ranchstack.program.token_store import token_store

from .pulumi_cli.engine import Engine


@dataclass(frozen=True, kw_only=True)
class KeptToken:
    hash: str | None
    """What a snapshot that needs this token has as `rke2-token-hash` in its S3 metadata. None if it cannot be read."""
    kept_at: datetime
    place: str
    """Such as "the parameter /ranchstack/… in us-east-1"."""
    command: str
    """A shell command that prints the token."""
    problem: str | None = None
    """Why it cannot be read with these credentials, although it is there."""
    source: Mapping[str, Any] = field(default_factory=dict)
    """Where a probe can read it, if it is in a store."""

    def to_json(self) -> dict[str, Any]:
        shown = {"hash": self.hash, "keptAt": self.kept_at.isoformat(), "place": self.place}
        return {**shown, "command": self.command, "problem": self.problem}


def kept_tokens(engine: Engine, environment: Environment, cluster: str, outputs: Mapping[str, Any]) -> list[KeptToken]:
    """Newest first, as the store holds them now. Raises `EngineError` if the store cannot be listed.

    `outputs` are the environment's, with secrets. They count only where there is no store, and are empty after destroy.
    """
    settings, prefix = environment.settings, environment.name_prefix
    store, found = token_store(settings), list[KeptToken]()
    if cluster == LOCAL and settings.cluster and settings.cluster.kind == "rke2":
        folder = names.environment_folder(prefix)
        found += _in_parameters(engine, environment, settings.cluster.region, folder, bundled=True)
    if isinstance(store, KeyVaultSettings):
        found += _in_vault(engine, environment, store.name, names.vault_tags(prefix, cluster))
    elif store:
        found += _in_parameters(engine, environment, store.region, names.parameter_folder(prefix, cluster))
    else:
        found += _in_outputs(environment, cluster, outputs, "token")
    # A token can be kept twice. The first place found counts, so the management cluster's own goes before a copy.
    distinct = {token.hash or token.place: token for token in reversed(found)}
    return sorted(distinct.values(), key=lambda token: token.kept_at, reverse=True)


def kept_agent_token(
    engine: Engine, environment: Environment, cluster: str, outputs: Mapping[str, Any], server_hash: str
) -> KeptToken | None:
    """Returns the agent token that goes with a server token. Raises `EngineError` if the store cannot be listed."""
    store, prefix = token_store(environment.settings), environment.name_prefix
    if isinstance(store, KeyVaultSettings):
        found = _in_vault(engine, environment, store.name, names.agent_vault_tags(prefix, cluster), server_hash)
    elif store:
        found = _in_parameters(engine, environment, store.region, names.agent_folder(prefix, cluster), server_hash)
    else:
        found = _in_outputs(environment, cluster, outputs, "agentToken", server_hash)
    return min(found, key=lambda token: (token.hash is None, token.kept_at), default=None)


def kept_backup_keys(engine: Engine, environment: Environment) -> list[KeptToken]:
    """Return the encryption configs of Rancher's backups, newest first. Raises `EngineError` as `kept_tokens` does."""
    store, prefix = token_store(environment.settings), environment.name_prefix
    if isinstance(store, KeyVaultSettings):
        found = _in_vault(engine, environment, store.name, names.backup_key_vault_tags(prefix))
    elif store:
        found = _in_parameters(engine, environment, store.region, names.backup_key_folder(prefix))
    else:
        return []
    return sorted(found, key=lambda key: key.kept_at, reverse=True)


def _in_parameters(
    engine: Engine, environment: Environment, region: str, folder: str, server_hash: str = "", *, bundled: bool = False
) -> Iterator[KeptToken]:
    account = environment.settings.aws
    asked = {"region": region, "account": account.account_id, "role": account.assume_role_arn}
    for entry in engine.probe("server_tokens", "in_parameters", folder=folder, bundled=bundled, **asked):
        fetch = ["aws", "ssm", "get-parameter", "--region", region, "--name", entry["name"], "--with-decryption"]
        command = shlex.join([*fetch, "--query", "Parameter.Value", "--output", "text"]) + " | jq -r .token" * bundled
        if server_hash in entry["name"]:
            yield _kept(entry, f"the parameter {entry['name']} in {region}", command, asked)


def _in_vault(
    engine: Engine, environment: Environment, vault: str, tags: dict[str, str], server_hash: str = ""
) -> Iterator[KeptToken]:
    tenant = environment.settings.azure.tenant_id
    for entry in engine.probe("server_tokens", "in_vault", vault=vault, tags=tags, tenant=tenant):
        fetch = ["az", "keyvault", "secret", "show", "--vault-name", vault, "--name", entry["name"]]
        command = shlex.join([*fetch, "--query", "value", "--output", "tsv"])
        if server_hash in entry["name"]:
            yield _kept(
                entry,
                f"the secret {entry['name']} in the key vault {vault}",
                command,
                {"vault": vault, "tenant": tenant},
            )


def _kept(entry: Mapping[str, Any], place: str, command: str, store: Mapping[str, Any] | None = None) -> KeptToken:
    kept_at = datetime.fromisoformat(entry["time"])
    return KeptToken(
        hash=entry.get("hash"),
        kept_at=kept_at,
        place=place,
        command=command,
        problem=entry.get("problem"),
        source={**store, "name": entry["name"]} if store else {},
    )


def _in_outputs(
    environment: Environment, cluster: str, outputs: Mapping[str, Any], part: str, server_hash: str = ""
) -> Iterator[KeptToken]:
    key = f"{SERVER_TOKENS.name}.{cluster}"
    fetch = shlex.join(["ranchstack", "output", environment.name, key, "--show-secrets"])
    for index, entry in enumerate(outputs.get(SERVER_TOKENS.name, {}).get(cluster, [])):
        if part in entry and server_hash in names.token_hash(entry["token"]):
            described = {"hash": names.token_hash(entry[part]), "time": entry["since"]}
            yield _kept(described, f"the secret output {key}", f"{fetch} | jq -r '.[{index}].{part}'")
