from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from ..settings import DnsLabel, Rke2Version, Seconds, Settings, default_tag, shaped
from .audit import AuditLog
from .nodes import CustomNodes, Nodes
from .options import AuthorizedEndpoint, ExtraArgs, Network, Upgrades

ClusterName = Annotated[
    str,
    shaped(
        r"(?!local$|c-[a-z0-9]{5}$)[a-z0-9][a-z0-9-]{0,61}[a-z0-9]",
        "a name that Rancher takes: 2 to 63 lower-case letters, digits and inner hyphens, not local and not c-xxxxx",
    ),
]
UserId = Annotated[
    str, shaped(r"(u|user)-[a-z0-9]+", "a Rancher user's id. Give one such as u-abc12, not a name, or use username")
]
Username = Annotated[str, shaped(r"\S(.*\S)?", "a user's name")]
GroupId = Annotated[
    str, shaped(r"[a-z0-9]+_(group|team|org)://.+", "a group's principal id. Give one such as okta_group://platform")
]
Rke1Version = Annotated[
    str,
    shaped(
        r"v1\.\d+\.\d+-rancher\d+-\d+",
        'an RKE1 version such as "v1.32.6-rancher1-1"',
        lambda text: f"v{text.lower().removeprefix('v')}",
    ),
]


class Binding(Settings):
    """One subject's role on the cluster."""

    user_id: UserId | None = Field(default=None, description="Id of a Rancher user.")
    username: Username | None = Field(default=None, description="The name with which a local user signs in.")
    group: GroupId | None = Field(default=None, description="Principal id of a group of the identity provider.")
    local_user: DnsLabel | None = Field(default=None, description="Name of a local user to make, with a token.")
    role: DnsLabel = Field(
        default="cluster-member", description="Id of a cluster role template, such as cluster-owner."
    )

    @model_validator(mode="after")
    def _has_one_subject(self) -> Self:
        if sum(map(bool, (self.user_id, self.username, self.group, self.local_user))) != 1:
            raise ValueError("a binding has one subject. Set exactly one of userId, username, group and localUser.")
        return self


class ManagedSettings(Settings):
    """What every cluster in Rancher has."""

    description: str | None = Field(default=None, description="Shown in Rancher.")
    bindings: dict[DnsLabel, Binding] = Field(default_factory=dict, description="Role bindings, by name.")
    ready_timeout_seconds: Seconds = Field(
        default=1800, description="How long it may take to turn active, or to take a change."
    )

    @field_validator("bindings")
    @classmethod
    def _are_distinct(cls, bindings: dict[str, Binding]) -> dict[str, Binding]:
        seen: dict[Binding, str] = {}
        for name, binding in bindings.items():
            if seen.setdefault(binding, name) != name:
                raise ValueError(f"{seen[binding]} and {name} are the same binding, which Rancher refuses. Keep one.")
        if len({binding.local_user for binding in bindings.values()} - {None}) > 1:
            raise ValueError("a cluster has one localUser, which may hold several roles. Give them all one name.")
        return bindings

    @property
    def local_user(self) -> str | None:
        return next((binding.local_user for binding in self.bindings.values() if binding.local_user), None)


class ProvisionedSettings(ManagedSettings):
    """What a cluster has when Rancher sets up its Kubernetes."""

    nodes: Nodes = Field(default_factory=CustomNodes, description="Where its nodes come from.")
    authorized_endpoint: AuthorizedEndpoint = Field(
        default_factory=AuthorizedEndpoint, description="Direct access to the API server."
    )
    cloud_provider: DnsLabel | None = Field(default=None, description="Name of the cloud provider, such as external.")
    additional_manifest: str | None = Field(
        default=None,
        description="YAML to apply as the cluster starts, such as a cloud controller. Secrets go in `secretManifests`.",
    )
    upgrades: Upgrades = Field(default_factory=Upgrades, description="How nodes take changes.")
    extra_args: ExtraArgs = Field(default_factory=ExtraArgs, description="Flags for Kubernetes' own programs.")
    network: Network = Field(default_factory=Network, description="Addresses inside the cluster.")
    audit_log: AuditLog = Field(default_factory=AuditLog, description="The API server's audit log.")


class Rke2Settings(ProvisionedSettings):
    """An RKE2 cluster that Rancher provisions."""

    kind: Literal["rke2"] = "rke2"
    kubernetes_version: Rke2Version | None = Field(default=None, description="Overrides `versions.downstream`.")
    ingress: Literal["ingress-nginx", "traefik", "none"] | None = Field(
        default=None, description="The bundled controller. By default RKE2's choice, which an upgrade keeps."
    )


class Rke1Settings(ProvisionedSettings):
    """An RKE1 cluster, on Rancher 2.11 or older."""

    kind: Literal["rke1"] = "rke1"
    kubernetes_version: Rke1Version = Field(description='Such as "v1.32.6-rancher1-1".')
    ingress: Literal["ingress-nginx", "none"] = Field(default="ingress-nginx", description="The bundled controller.")


class ImportedSettings(ManagedSettings):
    """A cluster that runs already, and joins Rancher when someone applies a manifest in it."""

    kind: Literal["imported"] = "imported"
    version_management: bool = Field(
        default=False, description="Whether Rancher may upgrade the nodes of an RKE2 or K3s cluster."
    )
    node_operations: bool = Field(
        default=False,
        description="Whether Rancher 2.15 and later install their agent on the nodes of an RKE2 or K3s cluster, "
        "to take and restore its snapshots and to rotate its keys.",
    )


DownstreamSettings = Annotated[
    Rke2Settings | Rke1Settings | ImportedSettings, Field(discriminator="kind"), default_tag("kind", "rke2")
]
