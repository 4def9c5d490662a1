from dataclasses import dataclass

import pulumi_aws as aws
from pulumi import ComponentResource, Input, Output, ResourceOptions

from .names import environment_folder, parameter_folder, token_hash


@dataclass(frozen=True, kw_only=True)
class ParameterStoreTokensArgs:
    name_prefix: str
    """Names the parameters' folder."""
    own_key: bool = True
    """Whether to make a KMS key, which is kept and charged for. Under AWS's own key, any machine in the account that
    has Session Manager's policy can read the tokens."""


class ParameterStoreTokens(ComponentResource):
    """Server tokens as SecureString parameters, which nothing that Pulumi does deletes."""

    key_arn: Output[str] | None = None

    def __init__(self, name: str, args: ParameterStoreTokensArgs, opts: ResourceOptions | None = None) -> None:
        super().__init__("ranchstack:index:ParameterStoreTokens", name, None, opts)
        self._prefix, self._kept = args.name_prefix, ResourceOptions(parent=self, retain_on_delete=True)
        if args.own_key:
            description = f"Encrypts the server tokens in {environment_folder(self._prefix)}"
            self.key_arn = aws.kms.Key(f"{name}.key", description=description, opts=self._kept).arn
        self.register_outputs({})

    def keep(self, name: str, cluster: str, token: Input[str]) -> None:
        """Another `token` under the same logical `name` is added, and the one before stays."""
        digest = Output.unsecret(Output.from_input(token).apply(token_hash))
        aws.ssm.Parameter(
            name,
            name=Output.concat(parameter_folder(self._prefix, cluster), "/", digest),
            description="RKE2's server token. The snapshots that were taken under it cannot be restored without it.",
            type="SecureString",
            tier="Standard",
            key_id=self.key_arn,
            value=Output.secret(token),
            # The name follows from the value, so all that can be there is this token, kept by an earlier stack.
            overwrite=True,
            opts=self._kept,
        )
