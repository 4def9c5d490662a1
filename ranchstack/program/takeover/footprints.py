"""What each part would put into a cluster under fixed names, and how to tell that the same software runs there."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ranchstack.components.rancher.acme.settings import AcmeTls
from ranchstack.components.rancher.backup import names as backup
from ranchstack.components.rancher.settings import PULL_SECRET, RancherSettings
from ranchstack.components.rancher.values import INGRESS_SECRET, NAMESPACE

from ..environment import Environment
from ..layers import Part
from ..published import RANCHER
from ..settings import EnvironmentSettings

CA_SECRET = "tls-ca"
# Either generation counts: two would apply the same repository, and undo each other's work.
_FLUX_IMAGES = r"(source|kustomize)-controller|(fluxcd|weaveworks)/(flux|helm-operator)"


@dataclass(frozen=True, kw_only=True)
class Footprint:
    title: str
    setting: str
    resource: str
    """It is in the state before anything else is installed. It is also the key in `adopt`."""
    recorded: bool
    """Whether the outputs show that this environment has installed it, or has begun to."""
    namespace: str
    name: str = ""
    images: str | None = None
    """A pattern for the end of the image's name, which finds it under any name and in any namespace."""
    deployments: tuple[str, ...] = ()
    releases: tuple[str, ...] = ()
    secrets: tuple[str, ...] = ()
    accounts: tuple[str, ...] = ()
    advice: str = ""

    @property
    def is_rancher(self) -> bool:
        return self.resource == RANCHER.layer

    @property
    def id(self) -> str:
        """The value in `adopt`. Where `resource` is a namespace, it has no name within one."""
        return f"{self.namespace}/{self.name}" if self.name else self.namespace


def footprints(environment: Environment, part: Part, outputs: Mapping[str, Any]) -> list[Footprint]:
    """The ingress has none: it goes only into a cluster of our own, and writes nothing beside its release."""
    settings = environment.settings
    if part.layer == "cluster":
        return list(_accounts(settings, part, outputs))
    if part.layer == "rancher" and settings.installed_rancher:
        return list(_rancher(environment, settings.installed_rancher, part, outputs))
    return list(_gitops(settings, part, outputs)) if part.layer == "gitops" else []


def given_ca(environment: Environment) -> str:
    """Returns the private CA that the settings give Rancher, if they give one."""
    return str((environment.certificate.ca if environment.certificate else environment.acme_ca) or "")


def _accounts(settings: EnvironmentSettings, part: Part, outputs: Mapping[str, Any]) -> Iterator[Footprint]:
    for name, account in settings.cluster.service_accounts.items() if settings.cluster else ():
        yield Footprint(
            title="this service account",
            setting=f"cluster.serviceAccounts.{name}",
            resource=f"{part}.access.{name}",
            recorded=name in outputs.get("serviceAccountKubeconfigs", {}),
            namespace=account.namespace,
            name=name,
            accounts=(name,),
        )


def _rancher(
    environment: Environment, rancher: RancherSettings, part: Part, outputs: Mapping[str, Any]
) -> Iterator[Footprint]:
    acme = rancher.tls if isinstance(rancher.tls, AcmeTls) else None
    pull_secret = (PULL_SECRET,) if rancher.registry and rancher.registry.username else ()
    ca_secrets = (CA_SECRET, "tls-ca-additional") if rancher.tls.source == "generated" or given_ca(environment) else ()
    route53_keys = ("rancher-acme-route53",) if acme else ()
    # An existing Rancher publishes its address too, but never without its token.
    before_login = RANCHER.keys["url"] in outputs and RANCHER.keys["token"] not in outputs
    yield Footprint(
        title="Rancher",
        setting="rancher",
        resource=str(part),
        recorded="adminPassword" in outputs or before_login,
        namespace=NAMESPACE,
        name="rancher",
        images="rancher",
        deployments=("rancher",),
        releases=("rancher",),
        secrets=(INGRESS_SECRET, *ca_secrets, *route53_keys, *pull_secret),
        advice="To use a running Rancher as it is, set rancher.url.",
    )
    if acme and acme.cert_manager.install:
        yield Footprint(
            title="cert-manager",
            setting="rancher.tls.certManager",
            resource=f"{part}.cert-manager.namespace",
            recorded="certManagerVersion" in outputs,
            namespace="cert-manager",
            images="cert-manager-controller",
            deployments=("cert-manager",),
            releases=("cert-manager",),
            secrets=("route53-temporary-keys",),
            advice="To use it as it is, set rancher.tls.certManager.install to false.",
        )
    if rancher.backup:
        yield Footprint(
            title="rancher-backup",
            setting="rancher.backup",
            resource=f"{part}.backup",
            recorded="rancherBackupVersion" in outputs,
            namespace=backup.NAMESPACE,
            name="rancher-backup",
            images="backup-restore-operator",
            deployments=("rancher-backup",),
            releases=("rancher-backup", "rancher-backup-crd"),
            secrets=("rancher-backup-keys", backup.ENCRYPTION, *pull_secret),
            advice="Save its encryption config first: it gets a new key, which opens no earlier backup.",
        )


def _gitops(settings: EnvironmentSettings, part: Part, outputs: Mapping[str, Any]) -> Iterator[Footprint]:
    cluster = str(part.cluster)
    if flux := settings.gitops[cluster].flux:
        yield Footprint(
            title="Flux",
            setting=f"{part}.flux",
            resource=str(part),
            recorded=cluster in outputs.get("fluxVersions", {}),
            namespace=flux.namespace,
            name="flux2" if flux.generation == 2 else "flux",
            images=_FLUX_IMAGES,
            deployments=("source-controller", "kustomize-controller", "flux", "helm-operator"),
            releases=("flux2", "flux-system") if flux.generation == 2 else ("flux", "helm-operator"),
            secrets=("flux-ssh" if flux.uses_ssh else "flux-https",),
        )
    if harness := settings.gitops[cluster].harness:
        yield Footprint(
            title="this Harness delegate",
            setting=f"{part}.harness",
            resource=f"{part}.harness",
            recorded=cluster in outputs.get("harnessDelegates", {}),
            namespace=harness.namespace,
            name=harness.name,
            deployments=(harness.name,),
            secrets=(f"{harness.name}-token",),
        )
