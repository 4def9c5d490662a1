from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Literal

from pydantic import Field

from ..effects import (
    ADDED_OR_REMOVED,
    KIND,
    NEW_KIND,
    OFF,
    ON,
    REMOVED,
    ROUTINE,
    UPGRADES_RELEASE,
    When,
    needs_consent,
    restarts,
)
from ..errors import Problem
from ..kube.chart import ChartSettings
from ..settings import AwsRegion, Fqdn, Seconds, Settings, default_tag, shaped
from .acme.settings import NEW_CA, AcmeTls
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


_RESTARTS = restarts("restarts Rancher's pods")
_LEAF = ("rancher.request", "rancher.certificate", "rancher.tls-*")
_CERTIFICATE = ("rancher.ca", "rancher.ca-key", "rancher.key", *_LEAF)
_ACME = ("rancher.acme-*", "rancher.zone.user", "rancher.zone.key", "rancher.zone.*policy")
_LOSES_RECORD = needs_consent(
    "deletes Rancher's DNS record, by which every downstream cluster finds it", covers=("rancher.zone*", "rancher.aws")
)
_NEW_REGISTRY = replace(_RESTARTS, covers=(f"rancher*.{PULL_SECRET}*",))


class GeneratedTls(Settings):
    """A CA and a certificate made by the program and kept in the stack's state."""

    source: Annotated[Literal["generated"], KIND] = "generated"


class SuppliedTls(Settings):
    """A certificate of your own. Paths are relative to the project folder."""

    source: Annotated[Literal["supplied"], KIND] = "supplied"
    certificate_file: Annotated[str, NEW_CA] = Field(
        description="PEM file with the certificate and any intermediates, in any order."
    )
    ca_file: Annotated[str | None, NEW_CA] = Field(
        default=None, description="PEM file with the root. Not for a public authority."
    )
    key_file: Annotated[str | None, ROUTINE] = Field(
        default=None, description="PEM file with the key. Or set the secret `tlsKey`."
    )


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

    zone_id: Annotated[ZoneId, _LOSES_RECORD] = Field(description="Id of a hosted zone that you have.")
    region: Annotated[AwsRegion, ROUTINE] = Field(
        default="us-east-1", description="Any region of the zone's AWS partition."
    )
    record: Annotated[bool, replace(_LOSES_RECORD, when=OFF)] = Field(
        default=True, description="False leaves Rancher's record to you, and serves only ACME."
    )
    ttl_seconds: Annotated[Seconds, ROUTINE] = Field(default=300, description="How long resolvers keep the record.")
    overwrite: Annotated[bool, ROUTINE] = Field(
        default=False, description="Whether to take over a record of this name and type."
    )


class RegistrySettings(Settings):
    """A private registry that mirrors Rancher's images."""

    host: Annotated[RegistryHost, _NEW_REGISTRY] = Field(description="Its host, with any port and path.")
    username: Annotated[str | None, _NEW_REGISTRY] = Field(
        default=None, min_length=1, description="Goes with the secret `registryPassword`."
    )

    @property
    def pull_secrets(self) -> list[dict[str, str]]:
        return [{"name": PULL_SECRET}] if self.username else []


class RancherSettings(ChartSettings):
    """A Rancher server that ranchstack installs."""

    integers = _INTEGERS
    strings = _STRINGS

    hostname: Annotated[
        Fqdn,
        needs_consent(
            "disconnects every downstream cluster until its agents are deployed again",
            name="new-hostname",
            covers=(*_LEAF, "rancher.zone.record", "rancher.bootstrap"),
            own_guard=True,
        ),
    ] = Field(description="Where Rancher is served.")
    tls: Annotated[TlsSettings, replace(NEW_CA, when=NEW_KIND, covers=(*_CERTIFICATE, *_ACME))] = Field(
        default_factory=GeneratedTls, description="Where its certificate comes from."
    )
    dns: Annotated[
        DnsSettings | None,
        replace(
            _LOSES_RECORD, when=When("removed, with a record", lambda old, new: new is None and old.get("record", True))
        ),
    ] = Field(default=None, description="Its Route53 zone. Without one, you set up DNS.")
    channel: Annotated[Literal["stable", "latest", "alpha"] | None, UPGRADES_RELEASE] = Field(
        default=None, description="Which of the makers' chart repositories. By default stable."
    )
    registry: Annotated[RegistrySettings | None, replace(_NEW_REGISTRY, when=ADDED_OR_REMOVED)] = Field(
        default=None, description="Where its images come from."
    )
    backup: Annotated[
        RancherBackupSettings | None,
        needs_consent(
            "stops backing up Rancher's data, and deletes the key of its backups from the state",
            REMOVED,
            name="rancher.backup.key",
            covers=("rancher.backup*", "rancher.keyStore*", "backups.local-rancher.*"),
        ),
    ] = Field(default=None, description="Backups of its own data.")
    replicas: Annotated[int, ROUTINE] = Field(default=3, ge=1, description="Rancher pods.")
    version_management: Annotated[bool, restarts("lets Rancher upgrade and restart the nodes that it runs on", ON)] = (
        Field(default=False, description="Whether Rancher may upgrade an existing RKE2 or K3s cluster that it runs on.")
    )
    values_strategy: Annotated[Literal["default", "merge", "provide"], UPGRADES_RELEASE] = Field(
        default="merge", description="Whose chart values apply: ours, ours with yours on top, or yours alone."
    )
    ready_timeout_seconds: Annotated[Seconds, ROUTINE] = Field(
        default=900, description="How long each readiness check may take."
    )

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
