"""Stores server tokens in an Azure key vault."""

from dataclasses import dataclass

import pulumi_azure as azure
import pulumi_random as random
from pulumi import ComponentResource, Input, Output, ResourceOptions

from ..naming import physical_name
from ..providers import random_options
from .names import agent_vault_tags, backup_key_vault_tags, token_hash, vault_tags


@dataclass(frozen=True, kw_only=True)
class KeyVaultTokensArgs:
    name_prefix: str
    """The prefix of the secrets' names."""
    vault_id: Input[str]
    """The id of a vault in the provider's subscription. A refresh finds no other vault."""


class KeyVaultTokens(ComponentResource):
    """Server tokens as secrets in an existing key vault. Pulumi never deletes one."""

    def __init__(self, name: str, args: KeyVaultTokensArgs, opts: ResourceOptions | None = None) -> None:
        super().__init__("ranchstack:index:KeyVaultTokens", name, None, opts)
        self._args, self._random = args, random_options(self, name)
        self.register_outputs({})

    def keep(self, name: str, cluster: str, token: Input[str]) -> None:
        """Store a token. A new `token` under the same logical `name` is added, and the previous one stays."""
        prefix = self._args.name_prefix
        stem, tags = physical_name(prefix, cluster, limit=100), vault_tags(prefix, cluster)
        self._store(name, stem, token, token, "RKE2 server token", tags)

    def keep_agent(self, name: str, cluster: str, server_token: Input[str], agent_token: Input[str]) -> None:
        """Store the agent token that goes with `server_token`."""
        prefix = self._args.name_prefix
        stem, tags = f"{physical_name(prefix, cluster, limit=100)}-agent", agent_vault_tags(prefix, cluster)
        self._store(name, stem, server_token, agent_token, "RKE2 agent token", tags)

    def keep_backup_key(self, name: str, encryption_config: Input[str]) -> None:
        """Store the encryption config of Rancher's backups."""
        prefix = self._args.name_prefix
        stem, tags = f"{physical_name(prefix, limit=80)}-rancher-backup-key", backup_key_vault_tags(prefix)
        self._store(name, stem, encryption_config, encryption_config, "rancher-backup encryption config", tags)

    def _store(
        self, name: str, stem: str, server_token: Input[str], value: Input[str], content_type: str, tags: dict[str, str]
    ) -> None:
        digest, vault_id = Output.unsecret(Output.from_input(server_token).apply(token_hash)), self._args.vault_id
        # The provider refuses a name that is taken, as it is when an earlier stack has kept this token.
        suffix = random.RandomId(
            f"{name}.suffix", byte_length=3, keepers={"token": digest, "vault": vault_id}, opts=self._random
        )
        azure.keyvault.Secret(
            name,
            name=Output.concat(stem, "-", digest, "-", suffix.hex),
            key_vault_id=vault_id,
            content_type=content_type,
            value=Output.secret(value),
            tags=tags,
            opts=ResourceOptions(parent=self, retain_on_delete=True),
        )
