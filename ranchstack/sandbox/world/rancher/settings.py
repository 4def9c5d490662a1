"""Simulates Rancher's settings."""

from ..documents import Document
from ..kubernetes.containers import Container
from .collection import Caller, Collection, require
from .errors import RancherError

_CA_FILE = "/etc/rancher/ssl/cacerts.pem"
_DEFAULTS = {
    "agent-tls-mode": "strict",
    "auth-token-max-ttl-minutes": str(90 * 24 * 60),
    "cacerts": "",
    "first-login": "true",
    "k8s-version": "",
    "kubeconfig-default-token-ttl-minutes": str(30 * 24 * 60),
    "password-min-length": "12",
    "server-url": "",
    "server-version": "",
    "ui-default-landing": "vue",
}


class Settings(Collection):
    schema = "setting"
    writes = ("POST", "PUT", "DELETE")

    def __init__(self) -> None:
        super().__init__()
        self._from_pod: dict[str, str] = {}
        self._read_only = {"cacerts"}
        for name, default in _DEFAULTS.items():
            self.add(name, {"name": name, "default": default, "value": ""})

    def value(self, name: str) -> str:
        stored = self.get(name)
        return str(self._from_pod.get(name) or stored.get("value") or stored.get("default", ""))

    def follow(self, container: Container) -> None:
        """Read what Rancher reads at startup. A `CATTLE_` variable wins, and makes its setting read-only."""
        variables = {name: "CATTLE_" + name.upper().replace("-", "_") for name in self.objects}
        self._from_pod = {name: container.env.get(variable, "") for name, variable in variables.items()}
        self._read_only = {"cacerts", *(name for name, variable in variables.items() if variable in container.env)}
        self._from_pod["server-version"] = container.image.partition("@")[0].rpartition(":")[2]
        self._from_pod["cacerts"] = container.files.get(_CA_FILE, "").strip()

    def show(self, stored: Document, caller: Caller | None) -> Document:
        return {**stored, "value": self.value(stored["id"])}

    def update(self, stored: Document, body: Document) -> None:
        if stored["id"] in self._read_only:
            raise RancherError(405, f"{stored['id']} is readOnly")
        super().update(stored, body)

    def create(self, body: Document, caller: Caller) -> Document:
        require(body, "name")
        return self.add(body["name"], {**body, "creatorId": caller.user_id})
