"""Simulates Rancher's settings."""

from ..documents import Document
from ..kubernetes.containers import Container
from . import norman, setting_rules
from .collection import Caller, Collection, require
from .errors import RancherError
from .setting_defaults import DEFAULTS

_CA_FILE = "/etc/rancher/ssl/cacerts.pem"


class Settings(Collection):
    schema = "setting"
    writes = ("POST", "PUT", "DELETE")

    def __init__(self) -> None:
        super().__init__()
        self._from_pod: dict[str, str] = {}
        self._from_environment: set[str] = set()
        for name, default in DEFAULTS.items():
            self.add(name, {"name": name, "default": default, "value": ""})

    def value(self, name: str) -> str:
        stored = self.get(name)
        return str(self._from_pod.get(name) or stored.get("value") or stored.get("default", ""))

    def number(self, name: str) -> int:
        """Rancher stores a value that is not a number, and then uses the default."""
        value = self.value(name)
        return int(value if value.isdecimal() else DEFAULTS[name])

    def follow(self, container: Container) -> None:
        """Read what Rancher reads at startup. A `CATTLE_` variable wins, and makes its setting read-only."""
        variables = {name: "CATTLE_" + name.upper().replace("-", "_") for name in self.objects}
        self._from_pod = {name: container.env.get(variable, "") for name, variable in variables.items()}
        self._from_environment = {name for name, variable in variables.items() if variable in container.env}
        self._from_environment.add("server-version")  # the image sets it
        self._from_pod["server-version"] = container.image.partition("@")[0].rpartition(":")[2]
        self._from_pod["cacerts"] = container.files.get(_CA_FILE, "").strip()

    def show(self, stored: Document, caller: Caller | None) -> Document:
        name = stored["id"]
        is_stored = bool(stored.get("value") or self._from_pod.get(name))
        source = "env" if name in self._from_environment else "db" if is_stored else "default"
        return {**stored, "value": self.value(name), "source": source, "customized": source == "db"}

    def update(self, stored: Document, body: Document) -> None:
        name = stored["id"]
        if name in self._from_environment:
            raise RancherError(405, f"{name} is readOnly because its value is from environment variable")
        if name == "cacerts":
            raise RancherError(405, f"{name} is readOnly")
        if not isinstance(body.get("value"), str):
            raise RancherError(500, "value not found")
        setting_rules.admit(name, body["value"], self.value)
        stored |= norman.merged(stored, {field: body.get(field) for field in ("value", "labels", "annotations")})

    def create(self, body: Document, caller: Caller) -> Document:
        """Rancher accepts any name, and nothing reads a setting that it does not know."""
        require(body, "name")
        return self.show(self.add(body["name"], norman.stamped(body, caller)), caller)
