"""The store of server tokens and of the key to Rancher's backups.

A layer's clusters share one, and so one provider and at most one KMS key.
"""

from typing import Protocol

from pulumi import Input

from ranchstack.components.backups.settings import KeyVaultSettings, ParameterStoreSettings

from ..layers import Part
from ..settings import LOCAL
from ..token_store import KEPT_BACKUP_KEY, token_store
from ..wiring import Wiring
from .accounts import in_vault, on_aws

# The output that names each layer's KMS key.
_KMS_KEYS = {"downstream": "serverTokensKey", "rancher": "rancherBackupKmsKey"}


class _Store(Protocol):
    def keep(self, name: str, cluster: str, token: Input[str]) -> None: ...

    def keep_agent(self, name: str, cluster: str, server_token: Input[str], agent_token: Input[str]) -> None: ...

    def keep_backup_key(self, name: str, encryption_config: Input[str]) -> None: ...


def keep(wiring: Wiring, part: Part, name: str, token: Input[str]) -> None:
    """Under the logical `name`, if the environment has a store."""
    if store := _store(wiring, part):
        store.keep(name, part.cluster or LOCAL, token)


def keep_agent(wiring: Wiring, part: Part, name: str, server_token: Input[str], agent_token: Input[str]) -> None:
    if store := _store(wiring, part):
        store.keep_agent(name, str(part.cluster), server_token, agent_token)


def keep_backup_key(wiring: Wiring, part: Part, encryption_config: Input[str]) -> None:
    if store := _store(wiring, part):
        store.keep_backup_key(KEPT_BACKUP_KEY, encryption_config)


def _store(wiring: Wiring, part: Part) -> _Store | None:
    if not (settings := token_store(wiring.environment.settings)):
        return None
    # No cluster's name has a capital.
    shared = Part(part.layer, "keyStore" if part.layer == "rancher" else "serverTokens")
    return wiring.shared(str(shared), lambda _: _open(wiring, shared, settings))


def _open(wiring: Wiring, part: Part, store: ParameterStoreSettings | KeyVaultSettings) -> _Store:
    settings, prefix = wiring.environment.settings, wiring.environment.name_prefix
    if isinstance(store, KeyVaultSettings):
        from ranchstack.components.server_tokens.key_vault import KeyVaultTokens, KeyVaultTokensArgs

        in_azure = KeyVaultTokensArgs(name_prefix=prefix, vault_id=store.vault_id)
        return KeyVaultTokens(str(part), in_azure, in_vault(settings, part, store.subscription_id))

    from ranchstack.components.server_tokens.parameter_store import ParameterStoreTokens, ParameterStoreTokensArgs

    # A disposable environment would leave a key to pay for at every destroy. One that has a key goes on using it.
    own_key = not settings.disposable or _KMS_KEYS.get(part.layer) in wiring.previous.values
    contents = "keys to Rancher's backups" if part.layer == "rancher" else "server tokens"
    args = ParameterStoreTokensArgs(name_prefix=prefix, own_key=own_key, contents=contents)
    # Parameter Store takes about three writes a second, and every cluster's may come at once.
    parameters = ParameterStoreTokens(str(part), args, on_aws(settings, part, store.region, retry_mode="adaptive"))
    if parameters.key_arn is not None:
        wiring.export(_KMS_KEYS[part.layer], parameters.key_arn)
    return parameters
