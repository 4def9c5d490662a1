"""Reading the files and secrets that settings point at."""

import io
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from ranchstack.components.errors import Problem
from ranchstack.components.kube.values import Values, escaped, normalise
from ranchstack.components.rancher import pem
from ranchstack.components.rancher.certificate import CertificateError, ServerCertificate
from ranchstack.components.rancher.settings import RancherSettings, SuppliedTls
from ranchstack.components.reading import load_chart_yaml, load_yaml

from .settings import how_to_set

T = TypeVar("T")

# Stands for a secret that is set but was not decrypted.
SEALED = "[placeholder]"
MAX_FILE_BYTES = 1024 * 1024
_SHORTEST_ADMIN_PASSWORD = 12
_VARIABLE = re.compile(r"[A-Za-z_]\w*", re.ASCII)
# In `secretValues`, it stands for the delegate's variables.
HARNESS = "harness"
CHARTS = (
    "traefik",
    "ingress-nginx",
    "cert-manager",
    "rancher",
    "rancher-backup",
    "rancher-backup-crd",
    "flux2",
    "flux2-sync",
    "flux",
    "helm-operator",
)


def read_text(path: Path) -> str:
    """A small text file. The `ValueError` says what is wrong with it."""
    try:
        # A device or a pipe has no size to ask for.
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
        if len(data) > MAX_FILE_BYTES:
            raise ValueError(f"{path.name} is larger than the limit of {MAX_FILE_BYTES // 1024} KiB. Check the path.")
        return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig").read()
    except UnicodeDecodeError:
        raise ValueError(f"{path.name} is not UTF-8 text. Save it as UTF-8 (convert DER or PFX to PEM).") from None
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror}. Paths start at the project folder.") from None


@dataclass
class Inputs:
    """Reads what the settings point at, and collects what is wrong with it."""

    folder: Path
    secrets: Mapping[str, str]
    problems: list[Problem] = field(default_factory=list)
    files: dict[str, str | None] = field(default_factory=dict)
    """The text of each file that was read, by its setting."""

    def parsed_secret(self, name: str, parse: Callable[[str], T], *, sealed: T | None = None) -> T | None:
        if name not in self.secrets:
            return None
        return sealed if self.secrets[name] == SEALED else self._attempt(name, lambda: parse(self.secrets[name]))

    def check_kubeconfig(self) -> None:
        if "kubeconfig" in self.secrets:
            from ranchstack.components.kube.config import current_context

            self.parsed_secret("kubeconfig", current_context)

    def authority(self, setting: str, path: str | None) -> str:
        """A CA file in canonical form, or nothing."""
        text = self._file(setting, path)
        return (text and self._attempt(setting, lambda: pem.write_certificates(pem.read_certificates(text)))) or ""

    def certificate(self, rancher: RancherSettings) -> ServerCertificate | None:
        tls = rancher.tls
        if not isinstance(tls, SuppliedTls):
            return None
        settings = {
            "certificate": "rancher.tls.certificateFile",
            "ca": "rancher.tls.caFile",
            "key": "rancher.tls.keyFile" if tls.key_file else "tlsKey",
            "hostname": "rancher.hostname",
        }
        if bool(tls.key_file) == ("tlsKey" in self.secrets):
            cure = f"give the key once: either here or with {how_to_set('tlsKey')}."
            self.problems.append(Problem("rancher.tls.keyFile", cure))
        certificate = self._file(settings["certificate"], tls.certificate_file)
        ca = self._file(settings["ca"], tls.ca_file)
        key = self._file(settings["key"], tls.key_file) if tls.key_file else self.parsed_secret("tlsKey", str)
        if certificate is None or (tls.ca_file and ca is None):
            return None
        try:
            checked = ServerCertificate.checked(hostname=rancher.hostname, certificate=certificate, key=key, ca=ca)
        except CertificateError as error:
            self.problems.append(Problem(settings[error.part], str(error)))
            return None
        return checked if key else ServerCertificate(chain=checked.chain, key=SEALED, ca=checked.ca)

    def _file(self, setting: str, path: str | None) -> str | None:
        if path is not None:
            self.files[setting] = self._attempt(setting, lambda: read_text(self.folder / path))
        return self.files.get(setting)

    def _attempt(self, setting: str, action: Callable[[], T]) -> T | None:
        try:
            return action()
        except ValueError as error:
            self.problems.append(Problem(setting, str(error)))
            return None


def admin_password(text: str) -> str:
    if len(text) < _SHORTEST_ADMIN_PASSWORD:
        raise ValueError(f"Rancher wants at least {_SHORTEST_ADMIN_PASSWORD} characters. Choose a longer one.")
    return text


def chart_secrets(text: str) -> dict[str, Values]:
    charts = load_chart_yaml(text) or {}
    if not isinstance(charts, dict) or not all(isinstance(values, dict) for values in charts.values()):
        raise ValueError("this must be a YAML map from each chart's name to a map of its values.")
    if unknown := [name for name in charts if name.rpartition("/")[2] not in (*CHARTS, HARNESS)]:
        raise ValueError(f"{len(unknown)} of its keys name no chart. Use: {', '.join(CHARTS)} or {HARNESS}.")
    # Nested, so that they can be merged and checked. Each component normalises them again, with its chart's types.
    return {
        name: _variables(values) if name.rpartition("/")[2] == HARNESS else escaped(normalise(values))
        for name, values in charts.items()
    }


def _variables(values: Values) -> Values:
    if not all(_VARIABLE.fullmatch(name) and isinstance(value, str) for name, value in values.items()):
        raise ValueError(f"{HARNESS} must be a map from each variable's name to its text. Put numbers in quotes.")
    if "DELEGATE_TOKEN" in values:
        raise ValueError("DELEGATE_TOKEN comes from the secret harnessToken. Set that instead.")
    return values


def secret_manifests(text: str, clusters: Collection[str]) -> dict[str, str]:
    """`clusters` are those that Rancher provisions. No message quotes a key, which may be a line of a secret."""
    manifests = load_yaml(text) or {}
    if not isinstance(manifests, dict) or not all(isinstance(manifest, str) for manifest in manifests.values()):
        raise ValueError("this must be a YAML map from each cluster's name to its manifests as text, as in `apps: |`.")
    if unknown := manifests.keys() - set(clusters):
        known = ", ".join(clusters) or "none"
        raise ValueError(f"{len(unknown)} of its keys name no RKE2 or RKE1 cluster of downstream, which has: {known}.")
    return {name: manifest for name, manifest in manifests.items() if manifest.strip()}
