"""Which store keeps an environment's server tokens."""

from ranchstack.components.backups.settings import KeyVaultSettings, NoTokenStore, ParameterStoreSettings

from .settings import EnvironmentSettings

# The secret output: for each cluster a list, oldest first, of `token`, `agentToken`, `clusterId` and `since`.
# An entry that 0.2.0 wrote gets its `agentToken` from the next `up`, if its cluster still exists.
SERVER_TOKENS = "serverTokens"


def token_store(settings: EnvironmentSettings) -> ParameterStoreSettings | KeyVaultSettings | None:
    """Unless one is named, Parameter Store wherever the environment is deployed with AWS credentials anyway."""
    backups, cluster = settings.backups, settings.cluster
    if backups and backups.token_store:
        return None if isinstance(backups.token_store, NoTokenStore) else backups.token_store
    if backups and backups.kind == "managed":
        return ParameterStoreSettings(region=backups.region)
    if cluster and cluster.kind == "rke2":
        return ParameterStoreSettings(region=cluster.region)
    return None
