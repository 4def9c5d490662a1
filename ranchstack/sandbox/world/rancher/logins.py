"""Simulates the settings that decide whether local users can log in."""

from .collection import Collection

_HIDE_LOCAL = "hide-local-auth-provider"


class Features(Collection):
    schema = "feature"
    writes = ("PUT",)


class AuthConfigs(Collection):
    schema = "authConfig"
    writes = ("PUT",)


class Logins:
    def __init__(self) -> None:
        self.features, self.providers = Features(), AuthConfigs()
        self.features.add(_HIDE_LOCAL, {"name": _HIDE_LOCAL, "value": None})
        self.providers.add("local", {"name": "local", "enabled": True})
        self.providers.add("github", {"name": "github", "enabled": False})

    @property
    def local_is_hidden(self) -> bool:
        external = any(provider["enabled"] for name, provider in self.providers.objects.items() if name != "local")
        return external and bool(self.features.get(_HIDE_LOCAL)["value"])
