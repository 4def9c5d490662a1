"""Which store keeps an environment's server tokens, and the key to Rancher's backups."""

from ranchstack.components.backups.settings import KeyVaultSettings, NoTokenStore, ParameterStoreSettings

from .settings import EnvironmentSettings

# The secret output: for each cluster a list, oldest first, of `token`, `agentToken`, `clusterId` and `since`.
# An entry that 0.2.0 wrote gets its `agentToken` from the next `up`, if its cluster still exists.
SERVER_TOKENS = "serverTokens"
# The clusters, removed ones too, whose tokens only that output has.
UNKEPT_TOKENS = "unkeptServerTokens"
# The resources that hold the key to Rancher's backups: in the state, and in the store.
BACKUP_KEY, KEPT_BACKUP_KEY = "rancher.backup.key", "rancher.backup.kept-key"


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
