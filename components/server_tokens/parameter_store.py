"""Stores server tokens in AWS Parameter Store."""

from dataclasses import dataclass

import pulumi_aws as aws
from pulumi import ComponentResource, Input, Output, ResourceOptions

from .names import agent_folder, backup_key_folder, environment_folder, parameter_folder, token_hash


@dataclass(frozen=True, kw_only=True)
class ParameterStoreTokensArgs:
    name_prefix: str
    """The prefix from which the parameters' folder is named."""
    own_key: bool = True
    """Whether to create a KMS key, which is retained and charged for. Under AWS's own key, any machine in the
    account that has Session Manager's policy can read the tokens."""
    contents: str = "server tokens"
    """What the key encrypts, for its description."""


class ParameterStoreTokens(ComponentResource):
    """Server tokens as SecureString parameters. Pulumi never deletes one."""

    key_arn: Output[str] | None = None

    def __init__(self, name: str, args: ParameterStoreTokensArgs, opts: ResourceOptions | None = None) -> None:
        super().__init__("ranchstack:index:ParameterStoreTokens", name, None, opts)
        self._prefix, self._kept = args.name_prefix, ResourceOptions(parent=self, retain_on_delete=True)
        if args.own_key:
            description = f"Encrypts the {args.contents} in {environment_folder(self._prefix)}"
            self.key_arn = aws.kms.Key(f"{name}.key", description=description, opts=self._kept).arn
        self.register_outputs({})

    def keep(self, name: str, cluster: str, token: Input[str]) -> None:
        """Store a token. A new `token` under the same logical `name` is added, and the previous one stays."""
        description = "RKE2's server token. The snapshots that were taken under it cannot be restored without it."
        self._store(name, parameter_folder(self._prefix, cluster), token, token, description)

    def keep_agent(self, name: str, cluster: str, server_token: Input[str], agent_token: Input[str]) -> None:
        """Store the agent token that goes with `server_token`."""
        description = "RKE2's agent token. A restore needs it beside the server token whose hash is its name."
        self._store(name, agent_folder(self._prefix, cluster), server_token, agent_token, description)

    def keep_backup_key(self, name: str, encryption_config: Input[str]) -> None:
        """Store the encryption config of Rancher's backups."""
        description = "rancher-backup's encryption config. Its backups cannot be restored without it."
        self._store(name, backup_key_folder(self._prefix), encryption_config, encryption_config, description)

    def _store(self, name: str, folder: str, server_token: Input[str], value: Input[str], description: str) -> None:
        digest = Output.unsecret(Output.from_input(server_token).apply(token_hash))
        aws.ssm.Parameter(
            name,
            name=Output.concat(folder, "/", digest),
            description=description,
            type="SecureString",
            tier="Standard",
            key_id=self.key_arn,
            value=Output.secret(value),
            # The name follows from the server token, so all that can be there is this value, kept by an earlier stack.
            overwrite=True,
            opts=self._kept,
        )
