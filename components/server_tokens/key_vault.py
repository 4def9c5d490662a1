from dataclasses import dataclass

import pulumi_azure as azure
import pulumi_random as random
from pulumi import ComponentResource, Input, Output, ResourceOptions

from ..naming import physical_name
from ..providers import random_options
from .names import token_hash, vault_tags


@dataclass(frozen=True, kw_only=True)
class KeyVaultTokensArgs:
    name_prefix: str
    """Starts the secrets' names."""
    vault_id: Input[str]
    """Of a vault in the provider's subscription: a refresh finds no other."""


class KeyVaultTokens(ComponentResource):
    """Server tokens as secrets in a key vault that you have. Nothing that Pulumi does deletes one."""

    def __init__(self, name: str, args: KeyVaultTokensArgs, opts: ResourceOptions | None = None) -> None:
        super().__init__("ranchstack:index:KeyVaultTokens", name, None, opts)
        self._args, self._random = args, random_options(self, name)
        self.register_outputs({})

    def keep(self, name: str, cluster: str, token: Input[str]) -> None:
        """Another `token` under the same logical `name` is added, and the one before stays."""
        prefix, vault_id = self._args.name_prefix, self._args.vault_id
        digest = Output.unsecret(Output.from_input(token).apply(token_hash))
        # The provider refuses a name that is taken, as it is when an earlier stack has kept this token.
        suffix = random.RandomId(
            f"{name}.suffix", byte_length=3, keepers={"token": digest, "vault": vault_id}, opts=self._random
        )
        azure.keyvault.Secret(
            name,
            name=Output.concat(physical_name(prefix, cluster, limit=100), "-", digest, "-", suffix.hex),
            key_vault_id=vault_id,
            content_type="RKE2 server token",
            value=Output.secret(token),
            tags=vault_tags(prefix, cluster),
            opts=ResourceOptions(parent=self, retain_on_delete=True),
        )
