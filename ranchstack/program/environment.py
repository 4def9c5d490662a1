"""An environment whose settings, files and secrets have all been checked."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ranchstack.components.errors import Problem, Refused
from ranchstack.components.gitops.keys import SshKey
from ranchstack.components.kube.values import Values, merge
from ranchstack.components.rancher.acme.settings import AcmeTls
from ranchstack.components.rancher.certificate import ServerCertificate
from ranchstack.components.rancher.existing_check import checked_token
from ranchstack.components.rancher.settings import SuppliedTls
from ranchstack.components.rancher.values import value_problems

from . import advice, rules
from .inputs import SEALED, Inputs, admin_password, chart_secrets, secret_manifests
from .layers import StackId, parts
from .parsing import parse
from .rules.chart_values import secret_problems
from .settings import LOCAL, EnvironmentSettings


@dataclass(frozen=True, kw_only=True)
class Environment:
    name: str
    project: str
    folder: Path
    settings: EnvironmentSettings
    secrets: Mapping[str, str] = field(repr=False)
    certificate: ServerCertificate | None = field(repr=False)
    git_key: SshKey | None = field(repr=False)
    rancher_ca: str
    """Of an existing Rancher."""
    acme_ca: str
    """Of a private ACME server."""
    backup_ca: str
    """Of an existing bucket's endpoint."""
    chart_secrets: Mapping[str, Values] = field(repr=False)
    secret_manifests: Mapping[str, str] = field(default_factory=dict, repr=False)
    """By cluster."""
    files: Mapping[str, str | None] = field(default_factory=dict, repr=False)

    def secret_values(self, chart: str, cluster: str = LOCAL) -> Values:
        return merge(self.chart_secrets.get(chart, {}), self.chart_secrets.get(f"{cluster}/{chart}", {}))

    @property
    def warnings(self) -> list[Problem]:
        return list(advice.warnings(self.settings))

    def warnings_of(self, stack: StackId) -> list[Problem]:
        """Each belongs to one layer, so that a split environment says it once."""
        present = [part.layer for part in parts(self.settings)]

        def layer(warning: Problem) -> str:
            section = warning.setting.partition(".")[0]
            return section if section in present else present[0]

        return [warning for warning in self.warnings if stack.layer in (None, layer(warning))]

    @property
    def name_prefix(self) -> str:
        return f"{self.project}-{self.name}"


def checked_environment(
    *,
    name: str,
    project: str,
    folder: Path,
    config: dict[str, Any],
    secrets: Mapping[str, str],
    problems: list[Problem],
) -> Environment:
    """Raises `Refused` with every problem found, after the `problems` that the caller found already."""
    parsed = parse(config, secrets)
    settings = parsed.settings
    inputs = Inputs(folder, secrets)
    inputs.check_kubeconfig()
    rancher = settings.installed_rancher
    certificate = inputs.certificate(rancher) if rancher else None
    rancher_ca = inputs.authority("rancher.caFile", getattr(settings.rancher, "ca_file", None))
    acme = rancher.tls if rancher and isinstance(rancher.tls, AcmeTls) else None
    acme_ca = inputs.authority("rancher.tls.caFile", acme.ca_file if acme else None)
    inputs.parsed_secret("adminPassword", admin_password)
    if settings.rancher and not rancher:
        inputs.parsed_secret("rancherToken", lambda text: checked_token(text, settings.versions.rancher))
    backup_ca = inputs.authority("backups.caFile", getattr(settings.backups, "ca_file", None))
    secret_values = inputs.parsed_secret("secretValues", chart_secrets) or {}
    inputs.problems += secret_problems(secret_values)
    # A cluster whose own settings were refused is still a name that the secret may have.
    clusters = config["downstream"] if isinstance(config.get("downstream"), dict) else {}
    provisioned = [name for name in clusters if getattr(settings.downstream.get(name), "kind", "") != "imported"]
    manifests = inputs.parsed_secret("secretManifests", lambda text: secret_manifests(text, provisioned)) or {}
    git_key = inputs.parsed_secret("gitSshKey", SshKey.checked, sealed=SshKey(private=SEALED, public=SEALED))
    if rancher and parsed.is_sound("rancher.tls") and parsed.is_sound("rancher.valuesStrategy"):
        supplied = isinstance(rancher.tls, SuppliedTls)
        if certificate or not supplied:
            private_ca = certificate.ca is not None if certificate else rancher.has_private_ca
            theirs = merge(secret_values.get("rancher", {}), secret_values.get(f"{LOCAL}/rancher", {}))
            inputs.problems += value_problems(rancher, private_ca=private_ca, secret_values=theirs)
    sound = [problem for problem in inputs.problems if parsed.is_sound(problem.setting)]
    if found := [*problems, *parsed.problems, *rules.problems(parsed), *sound]:
        raise Refused(found)
    return Environment(
        name=name,
        project=project,
        folder=folder,
        settings=settings,
        secrets=secrets,
        certificate=certificate,
        git_key=git_key,
        rancher_ca=rancher_ca,
        acme_ca=acme_ca,
        backup_ca=backup_ca,
        chart_secrets=secret_values,
        secret_manifests=manifests,
        files=inputs.files,
    )
