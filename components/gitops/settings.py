"""Defines the settings of Flux 2, and of a cluster's gitops section."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from ..effects import KIND, NEW_KIND, REMOVED, ROUTINE, SECTION, Effect, Rule, cannot_change, needs_consent
from ..kube.chart import ChartSettings
from ..kube.values import Values, lookup
from ..rancher import pem
from ..settings import DnsLabel, Settings
from .common import CommonFluxSettings
from .harness.settings import HarnessSettings
from .v1.settings import FluxV1Settings

KEEP = {"helm.sh/resource-policy": "keep"}


class SyncChartSettings(ChartSettings):
    """The flux2-sync chart. Its repository is by default that of the flux2 chart."""

    strings = tuple(f"gitRepository.spec.ref.{kind}" for kind in ("branch", "tag", "semver", "commit"))

    @field_validator("values")
    @classmethod
    def _leave_applications(cls, values: Values) -> Values:
        if lookup(values, "kustomization.spec.deletionPolicy", "Orphan") != "Orphan":
            raise ValueError("with that deletionPolicy, removing Flux would remove every application. Leave it out.")
        further = values.get("kustomizationlist") or []
        for one in further.values() if isinstance(further, dict) else further if isinstance(further, list) else []:
            if lookup(one, "spec.prune") and not lookup(one, "spec.deletionPolicy"):
                raise ValueError(
                    "an entry of kustomizationlist prunes, so removing Flux would remove its applications. "
                    "Give it spec.deletionPolicy: Orphan, or Delete if you want that."
                )
        return values


# These match all of a cluster's gitops resources except the delegate's, whose names continue with `harness`.
_FLUX_RESOURCES = ("gitops.{cluster}", "gitops.{cluster}.[!h]*", "gitops.{cluster}.helm-operator")


class FluxSettings(CommonFluxSettings):
    """Flux 2, following one path of one repository. `repository` and `values` are those of the flux2 chart."""

    generation: Annotated[Literal[2], KIND] = Field(default=2, description="Flux's major version.")
    username: Annotated[str | None, ROUTINE] = Field(
        default=None,
        min_length=1,
        description="The username for an https:// repository. Its password is the secret `gitPassword`.",
    )
    ca_certificate: Annotated[str | None, ROUTINE] = Field(
        default=None, description="The private CA of an https:// repository, as PEM."
    )
    prune: Annotated[bool, ROUTINE] = Field(
        default=True, description="Whether Flux deletes objects that are removed from the repository."
    )
    namespace: Annotated[
        DnsLabel,
        cannot_change(
            "Flux's CRDs belong to its release, so Helm would uninstall Flux and refuse to install it again",
            "remove Flux, and transfer its CRDs to the new release yourself",
        ),
    ] = Field(default="flux-system", description="The namespace in which Flux runs.")
    sync: Annotated[SyncChartSettings, SECTION] = Field(
        default_factory=SyncChartSettings, description="The settings of the flux2-sync chart."
    )

    @field_validator("username", "ca_certificate")
    @classmethod
    def _only_for_https(cls, value: str | None, info: ValidationInfo) -> str | None:
        if value and info.data.get("url", "").startswith("ssh://"):
            raise ValueError("it is for an https:// repository, and url is an SSH address. Remove it, or change url.")
        return value

    @field_validator("ca_certificate")
    @classmethod
    def _canonical(cls, text: str | None) -> str | None:
        return text and pem.write_certificates(pem.read_certificates(text))

    @field_validator("values")
    @classmethod
    def _keep_definitions(cls, values: Values) -> Values:
        annotations = lookup(values, "crds.annotations", {})
        if not isinstance(annotations, dict) or not KEEP.items() <= {**KEEP, **annotations}.items():
            raise ValueError("crds.annotations must leave helm.sh/resource-policy alone: it keeps your Flux objects.")
        return values


def _with_default_generation(data: Any) -> Any:
    return {"generation": 2, **data} if isinstance(data, dict) else data


AnyFlux = Annotated[
    FluxV1Settings | FluxSettings, Field(discriminator="generation"), BeforeValidator(_with_default_generation)
]


class GitopsSettings(Settings):
    """What runs on one cluster to deliver its applications."""

    flux: Annotated[
        AnyFlux | None,
        needs_consent(
            "uninstalls Flux and deletes its deploy key, so the applications get no more changes",
            REMOVED,
            covers=_FLUX_RESOURCES,
        ),
        Rule(Effect.RESTART, "needs the steps in docs/upgrade.md", NEW_KIND, covers=_FLUX_RESOURCES, own_guard=True),
    ] = Field(default=None, description="The cluster's Flux installation.")
    harness: Annotated[
        HarnessSettings | None,
        needs_consent("uninstalls the delegate, so its pipelines stop", REMOVED, covers=("gitops.{cluster}.harness*",)),
    ] = Field(default=None, description="The cluster's Harness delegate.")

    @model_validator(mode="after")
    def _not_empty(self) -> Self:
        if not (self.flux or self.harness):
            raise ValueError("it installs nothing. Set flux, harness or both.")
        return self
