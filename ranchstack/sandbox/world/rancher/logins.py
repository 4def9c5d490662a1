"""Simulates the auth providers' configs, and the feature that hides local login. No identity provider is called."""

from collections.abc import Awaitable, Callable

from ..documents import Document
from . import norman
from .collection import Caller, Collection

LOCAL_PROVIDER = "local"
_HIDE_LOCAL = "hide-local-auth-provider"
_TYPES = {
    "azuread": "azureADConfig",
    "genericoidc": "genericOIDCConfig",
    "github": "githubConfig",
    LOCAL_PROVIDER: "localConfig",
    "okta": "oktaConfig",
}
_SECRETS = ("applicationSecret", "clientSecret", "privateKey", "spKey")
_CLEANUP, _UNLOCKED, _LOCKED = "management.cattle.io/auth-provider-cleanup", "unlocked", "rancher-locked"
_SURVIVE_A_RESET = ("id", "type", "name", "created", "labels", "annotations")


class Features(Collection):
    schema = "feature"
    writes = ("PUT",)


class AuthConfigs(Collection):
    """Rancher lets several be enabled at once. It is the Terraform provider that refuses a second."""

    schema = "authConfig"
    writes = ("PUT",)

    def __init__(self) -> None:
        super().__init__()
        self._secrets: dict[str, Document] = {}
        self.actions["disable"] = self._disable
        for name in _TYPES:
            metadata = {"labels": {"cattle.io/creator": "norman"}, "annotations": {_CLEANUP: _LOCKED}}
            self.add(name, {"name": name, "enabled": name == LOCAL_PROVIDER, **metadata})

    @property
    def paths(self) -> list[str]:
        return [self.path, *(f"{self.root}/{kind.lower()}s" for kind in _TYPES.values())]

    def path_of(self, object_id: str) -> str:
        return f"{self.root}/{_TYPES[object_id]}s/{object_id}"

    def actions_of(self, shown: Document) -> list[str]:
        return ["disable"] if shown["enabled"] and shown["id"] != LOCAL_PROVIDER else []

    def show(self, stored: Document, caller: Caller | None) -> Document:
        return {**stored, "type": _TYPES[stored["id"]], "baseType": self.schema}

    def read_back(self, stored: Document) -> Document:
        return self.show(stored, None) | self._secrets.get(stored["id"], {})

    def update(self, stored: Document, body: Document) -> None:
        self._secrets.setdefault(stored["id"], {}).update({field: body[field] for field in _SECRETS if body.get(field)})
        stored |= norman.merged(stored, {field: value for field, value in body.items() if field not in _SECRETS})
        if stored["enabled"]:
            stored["annotations"] |= {_CLEANUP: _UNLOCKED}

    async def clean_up(self, delete_accounts: Callable[[str], Awaitable[None]]) -> None:
        """Reset each provider that has just been disabled, and delete what was granted through it."""
        for name, stored in self.objects.items():
            if not stored["enabled"] and stored["annotations"][_CLEANUP] == _UNLOCKED:
                self.objects[name] = {field: stored[field] for field in _SURVIVE_A_RESET} | {"enabled": False}
                stored["annotations"] |= {_CLEANUP: _LOCKED}
                self._secrets.pop(name, None)
                await delete_accounts(name)

    def _disable(self, stored: Document, body: Document, caller: Caller) -> Document:
        stored["enabled"] = False
        return {}


class Logins:
    def __init__(self) -> None:
        self.features, self.providers = Features(), AuthConfigs()
        self.features.add(_HIDE_LOCAL, {"name": _HIDE_LOCAL, "value": None})

    @property
    def local_is_hidden(self) -> bool:
        external = any(one["enabled"] for name, one in self.providers.objects.items() if name != LOCAL_PROVIDER)
        return external and bool(self.features.get(_HIDE_LOCAL)["value"])


def provider_of(principal_id: str) -> str:
    """Return the provider of a principal such as `github_team://42`."""
    return principal_id.partition("://")[0].partition("_")[0]
