"""An environment's settings: the `ranchstack:` keys of its Pulumi.<environment>.yaml."""

from typing import Annotated, Literal

from pydantic import Discriminator, Field, Tag, field_validator

from ranchstack.components.backups.settings import BackupSettings
from ranchstack.components.cluster.settings import ClusterSettings
from ranchstack.components.downstream.settings import ClusterName, DownstreamSettings
from ranchstack.components.gitops.settings import GitopsSettings
from ranchstack.components.rancher.existing import ExistingRancherSettings
from ranchstack.components.rancher.settings import RancherSettings
from ranchstack.components.settings import (
    BackupChartVersion,
    ChartVersion,
    DnsLabel,
    Guid,
    KubernetesVersion,
    Rke2Version,
    Settings,
    shaped,
)

from .policy_settings import PolicyExemption

MAX_CLUSTERS = 500
NAMESPACE = "ranchstack"
LOCAL = "local"
# The backups layer's folder for Rancher's own data, beside those of the clusters.
RANCHER_DATA = "local-rancher"

# Top-level keys, because Pulumi keeps a secret inside an object secret only as far as the program.
SECRETS = {
    "kubeconfig": "Kubeconfig of an existing management cluster.",
    "tlsKey": "Key of a supplied certificate, in place of `rancher.tls.keyFile`.",
    "gitSshKey": "Private deploy key for Flux, in place of a generated one.",
    "gitPassword": "Password or token for Flux's HTTPS repositories.",
    "rancherToken": "API token of an existing Rancher.",
    "adminPassword": "Password of Rancher's admin, in place of a generated one.",
    "registryPassword": "Password for Rancher's private image registry.",
    "harnessToken": "Token of the Harness delegate.",
    "backupAccessKey": "Access key of an existing bucket.",
    "backupSecretKey": "Secret key of an existing bucket.",
    "acmeAccessKey": "AWS access key with which cert-manager answers DNS challenges.",
    "acmeSecretKey": "Its secret key.",
    "acmeSessionToken": "Its session token, if it is temporary.",
    "nodeAccessKey": "AWS access key with which Rancher makes machine pools.",
    "nodeSecretKey": "Its secret key.",
    "secretValues": "YAML map from a chart's name, or CLUSTER/CHART, to its secret values. `harness` takes variables.",
    "secretManifests": "YAML map from a downstream cluster's name to manifests that follow its `additionalManifest`.",
}


def how_to_set(secret: str) -> str:
    return f"`pulumi config set --secret {NAMESPACE}:{secret} < FILE`"


def _rancher_kind(data: object) -> str:
    return (
        "existing" if isinstance(data, ExistingRancherSettings) or (isinstance(data, dict) and "url" in data) else "new"
    )


AnyRancher = Annotated[
    Annotated[RancherSettings, Tag("new")] | Annotated[ExistingRancherSettings, Tag("existing")],
    Discriminator(_rancher_kind),
]


Organization = Annotated[str, shaped(r"[A-Za-z0-9][A-Za-z0-9_.-]*", "the name of an organization, such as acme")]


class AwsAccount(Settings):
    """The AWS account. Credentials come from the environment, and are refused if they are for another."""

    account_id: Annotated[str, shaped(r"\d{12}", "an AWS account id of 12 digits")] | None = Field(
        default=None, description="Required unless the environment is disposable."
    )
    assume_role_arn: Annotated[str, shaped(r"arn:aws[a-z-]*:iam::\d{12}:role/\S+", "a role's ARN")] | None = Field(
        default=None, description="A role to assume first."
    )


class AzureAccount(Settings):
    """The Azure subscription. Credentials come from the environment."""

    subscription_id: Guid | None = Field(default=None, description="Required unless the environment is disposable.")
    tenant_id: Guid | None = Field(default=None, description="Required unless the environment is disposable.")


class Versions(Settings):
    """Every version is explicit, so that upgrading ranchstack moves nothing."""

    kubernetes: KubernetesVersion | None = Field(default=None, description="Of the management cluster.")
    rancher: ChartVersion | None = Field(default=None, description="Of Rancher and its chart.")
    downstream: Rke2Version | None = Field(default=None, description="Of downstream clusters without their own.")
    flux: ChartVersion | None = Field(default=None, description="Of the Flux chart.")
    flux_sync: ChartVersion = Field(default="1.14.5", description="Of the flux2-sync chart. The default never moves.")
    traefik: ChartVersion | None = Field(default=None, description="Of the Traefik chart.")
    ingress_nginx: ChartVersion | None = Field(default=None, description="Of the ingress-nginx chart.")
    helm_operator: ChartVersion | None = Field(default=None, description="Of the helm-operator chart, with Flux v1.")
    rancher_backup: BackupChartVersion | None = Field(default=None, description="Of the two rancher-backup charts.")
    cert_manager: ChartVersion | None = Field(default=None, description="Of the cert-manager chart.")


class EnvironmentSettings(Settings):
    """One environment. A layer with no settings is absent."""

    layout: Literal["single", "split"] = Field(description="One stack, or a stack for each layer.")
    organization: Organization | None = Field(
        default=None,
        description="On Pulumi Cloud, the organization that owns the stacks. Without it, each user's default one.",
    )
    promote_from: str | None = Field(default=None, description="The environment in which versions run first.")
    disposable: bool = Field(default=False, description="Whether destroy may remove the clusters and the bucket.")
    aws: AwsAccount = Field(default_factory=AwsAccount, description="The AWS account.")
    azure: AzureAccount = Field(default_factory=AzureAccount, description="The Azure subscription.")
    versions: Versions = Field(default_factory=Versions, description="What runs.")
    backups: BackupSettings | None = Field(default=None, description="The backups layer.")
    cluster: ClusterSettings | None = Field(default=None, description="The management cluster.")
    rancher: AnyRancher | None = Field(default=None, description="The Rancher server.")
    downstream: dict[ClusterName, DownstreamSettings] = Field(default_factory=dict, description="Clusters, by name.")
    gitops: dict[DnsLabel, GitopsSettings] = Field(
        default_factory=dict, description="By the name of a downstream cluster, or `local` for the management cluster."
    )
    adopt: dict[str, str] = Field(
        default_factory=dict, description="Ids of resources to take over, by the name that `check --json` gives them."
    )
    key_life_days: int = Field(
        default=365, ge=1, le=36500, description="Age by which `status` wants backup keys and deploy keys rotated."
    )
    policy_exemptions: list[PolicyExemption] = Field(default_factory=list, description="Rules that do not apply.")

    @field_validator("downstream", "gitops", mode="before")
    @classmethod
    def _within_the_limit(cls, clusters: object) -> object:
        if isinstance(clusters, dict) and len(clusters) > MAX_CLUSTERS:
            raise ValueError(f"{len(clusters)} clusters are over the limit of {MAX_CLUSTERS}. Split the environment.")
        return clusters

    @property
    def exempt_resources(self) -> dict[str, list[str]]:
        """Patterns of names, by rule."""
        patterns: dict[str, list[str]] = {}
        for exemption in self.policy_exemptions:
            patterns.setdefault(exemption.rule, []).append(exemption.resource)
        return patterns

    @property
    def installed_rancher(self) -> RancherSettings | None:
        """Rancher's settings, if it is ours to install."""
        return self.rancher if isinstance(self.rancher, RancherSettings) else None

    @property
    def backup_folders(self) -> list[str]:
        """Everything that writes to the bucket."""
        own_etcd = self.cluster is not None and self.cluster.kind == "rke2"
        own_data = self.installed_rancher is not None and self.installed_rancher.keeps_backups
        snapshotted = [name for name, cluster in self.downstream.items() if cluster.kind != "imported"]
        return [*[LOCAL] * own_etcd, *[RANCHER_DATA] * own_data, *snapshotted]
