from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import Field

from ..errors import Problem
from ..kube.chart import ChartSettings
from ..settings import AwsRegion, Fqdn, Seconds, Settings, default_tag, shaped
from .acme.settings import AcmeTls
from .backup.settings import RancherBackupSettings

PULL_SECRET = "private-registry"

# The chart's schema wants these as numbers, and `addLocal` as text.
_INTEGERS = (
    "replicas",
    "ingress.servicePort",
    *(f"auditLog.{name}" for name in ("level", "maxAge", "maxBackup", "maxSize")),
    *(f"gateway.gatewayClass.ports.{name}" for name in ("http", "https")),
)
_STRINGS = ("addLocal",)


class GeneratedTls(Settings):
    """A CA and a certificate made by the program and kept in the stack's state."""

    source: Literal["generated"] = "generated"


class SuppliedTls(Settings):
    """A certificate of your own. Paths are relative to the project folder."""

    source: Literal["supplied"] = "supplied"
    certificate_file: str = Field(description="PEM file with the certificate and any intermediates, in any order.")
    ca_file: str | None = Field(default=None, description="PEM file with the root. Not for a public authority.")
    key_file: str | None = Field(default=None, description="PEM file with the key. Or set the secret `tlsKey`.")


TlsSettings = Annotated[
    GeneratedTls | SuppliedTls | AcmeTls, Field(discriminator="source"), default_tag("source", "generated")
]
ZoneId = Annotated[
    str,
    shaped(
        r"Z[A-Z0-9]{1,31}",
        "the id of a hosted zone. Give one such as Z0123456789ABCDEFGHIJ, not the zone's name",
        lambda text: text.removeprefix("/hostedzone/"),
    ),
]
RegistryHost = Annotated[
    str,
    shaped(
        r"[a-z0-9.-]+(:\d+)?(/[a-z0-9._-]+)*",
        "a registry. Give one such as registry.example.com:5000, with no scheme",
        lambda text: text.rstrip("/"),
    ),
]


class DnsSettings(Settings):
    """The Route53 zone that holds Rancher's host name."""

    zone_id: ZoneId = Field(description="Id of a hosted zone that you have.")
    region: AwsRegion = Field(default="us-east-1", description="Any region of the zone's AWS partition.")
    record: bool = Field(default=True, description="False leaves Rancher's record to you, and serves only ACME.")
    ttl_seconds: Seconds = Field(default=300, description="How long resolvers keep the record.")
    overwrite: bool = Field(default=False, description="Whether to take over a record of this name and type.")


class RegistrySettings(Settings):
    """A private registry that mirrors Rancher's images."""

    host: RegistryHost = Field(description="Its host, with any port and path.")
    username: str | None = Field(default=None, min_length=1, description="Goes with the secret `registryPassword`.")

    @property
    def pull_secrets(self) -> list[dict[str, str]]:
        return [{"name": PULL_SECRET}] if self.username else []


class RancherSettings(ChartSettings):
    """A Rancher server that ranchstack installs."""

    integers = _INTEGERS
    strings = _STRINGS

    hostname: Fqdn = Field(description="Where Rancher is served.")
    tls: TlsSettings = Field(default_factory=GeneratedTls, description="Where its certificate comes from.")
    dns: DnsSettings | None = Field(default=None, description="Its Route53 zone. Without one, you set up DNS.")
    channel: Literal["stable", "latest", "alpha"] | None = Field(
        default=None, description="Which of the makers' chart repositories. By default stable."
    )
    registry: RegistrySettings | None = Field(default=None, description="Where its images come from.")
    backup: RancherBackupSettings | None = Field(default=None, description="Backups of its own data.")
    replicas: int = Field(default=3, ge=1, description="Rancher pods.")
    version_management: bool = Field(
        default=False, description="Whether Rancher may upgrade an existing RKE2 or K3s cluster that it runs on."
    )
    values_strategy: Literal["default", "merge", "provide"] = Field(
        default="merge", description="Whose chart values apply: ours, ours with yours on top, or yours alone."
    )
    ready_timeout_seconds: Seconds = Field(default=900, description="How long each readiness check may take.")

    @property
    def keeps_backups(self) -> bool:
        """Whether it writes to the backups layer."""
        return self.backup is not None

    @property
    def has_private_ca(self) -> bool:
        """As far as the settings say. A supplied certificate's own chain has the last word."""
        return isinstance(self.tls, GeneratedTls) or self.tls.ca_file is not None

    @property
    def changes_aws(self) -> bool:
        """Whether it needs a Route53 record, or rights in IAM."""
        needs_rights = isinstance(self.tls, AcmeTls) and self.tls.credentials != "keys"
        return self.dns is not None and (self.dns.record or needs_rights)

    @property
    def chart_repository(self) -> str:
        return self.repository or f"https://releases.rancher.com/server-charts/{self.channel or 'stable'}"

    def problems(self) -> Iterator[Problem]:
        """Where one of these settings needs or contradicts another."""
        if isinstance(self.tls, AcmeTls) and self.dns is None:
            yield Problem("rancher.dns", "is required by tls.source: acme, for its challenges. Set its zoneId.")
        if self.repository and self.channel:
            yield Problem("rancher.channel", "is ignored beside repository. Remove it, and give the whole URL there.")
