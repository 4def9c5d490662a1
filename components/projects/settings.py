"""Defines the settings of a project and its namespaces."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from ..effects import REMOVED, ROUTINE, deletes_retained, routine
from ..errors import Problem
from ..kube.labels import Labels
from ..roles.settings import REBINDS, Grant, distinct
from ..settings import DnsLabel, Settings, shaped
from .quotas import Amounts, ContainerLimits, Quota, exceeded

NamespaceName = Annotated[
    DnsLabel,
    shaped(
        r"(?!(kube|cattle|fleet|cluster-fleet)-|(default|local|calico-system|tigera-operator)$).*",
        "free for a project: Kubernetes or Rancher uses it. Choose another name",
    ),
]
ShownName = Annotated[str, shaped(r"\S(.{0,61}\S)?", "one line of at most 63 characters")]


class Member(Grant):
    """One subject's role in the project."""

    role: Annotated[DnsLabel, REBINDS] = Field(
        default="project-member",
        description="The id of a project role, such as project-owner or read-only, or a key of `rancher.roles`.",
    )


class NamespaceSettings(Settings):
    """A namespace of the project."""

    pod_security: Annotated[
        Literal["restricted", "baseline", "privileged"] | None,
        routine("changes which new pods the namespace admits"),
    ] = Field(default=None, description="The Pod Security Standard to enforce. By default the cluster's applies.")
    quota: Annotated[Quota | None, ROUTINE] = Field(
        default=None, description="Its share of the project's quota, where that differs from `namespaceQuota`."
    )
    labels: Annotated[Labels, ROUTINE] = Field(default_factory=dict, description="Labels for the namespace.")


class ProjectSettings(Settings):
    """A Rancher project, which is the same on each of its clusters."""

    clusters: Annotated[list[DnsLabel] | None, ROUTINE] = Field(
        default=None, description="The downstream clusters that have the project, by name."
    )
    cluster_labels: Annotated[Labels | None, ROUTINE] = Field(
        default=None, description="In place of `clusters`: every downstream cluster that has all of these `labels`."
    )
    display_name: Annotated[ShownName | None, ROUTINE] = Field(
        default=None, description="The name that Rancher shows in place of the project's key."
    )
    description: Annotated[str | None, ROUTINE] = Field(
        default=None, description="A description that Rancher shows for the project."
    )
    members: Annotated[dict[DnsLabel, Member], AfterValidator(distinct), replace(REBINDS, when=REMOVED)] = Field(
        default_factory=dict, description="The project's role bindings, by name."
    )
    quota: Annotated[Quota | None, ROUTINE] = Field(
        default=None, description="What all its namespaces may use together, on each cluster."
    )
    namespace_quota: Annotated[Quota | None, ROUTINE] = Field(
        default=None, description="Each namespace's share. It names the same resources as `quota`."
    )
    default_limits: Annotated[ContainerLimits | None, ROUTINE] = Field(
        default=None, description="Defaults for containers. Under a quota, a pod with no value for it is refused."
    )
    namespaces: Annotated[
        dict[NamespaceName, NamespaceSettings],
        deletes_retained(
            "deletes the namespace with its workloads and their volume claims",
            REMOVED,
            resources=("projects.{cluster}.namespace.{name}",),
        ),
    ] = Field(default_factory=dict, description="Its namespaces, by name. One that moves to another project is kept.")

    def is_on(self, cluster: str, labels: Mapping[str, str]) -> bool:
        if self.cluster_labels:
            return self.cluster_labels.items() <= labels.items()
        return cluster in (self.clusters or ())

    def share_of(self, namespace: str) -> Amounts:
        """Return the quota of one of its namespaces. It is empty if the project has none."""
        usual, own = self.namespace_quota, self.namespaces[namespace].quota
        return usual.amounts | (own.amounts if own else {}) if usual else {}

    def quota_problems(self, setting: str) -> Iterator[Problem]:
        """Yield what Rancher would refuse, or would answer by giving a namespace a quota of zero."""
        whole, usual = (one.amounts if one else {} for one in (self.quota, self.namespace_quota))
        for field, lacking in (("quota", usual.keys() - whole.keys()), ("namespaceQuota", whole.keys() - usual.keys())):
            if lacking:
                fix = "Rancher wants the same resources in quota and namespaceQuota. Set both or neither."
                yield Problem(f"{setting}.{field}", f"lacks {', '.join(sorted(lacking))}. {fix}")
        for name, namespace in self.namespaces.items():
            if namespace.quota and (extra := ", ".join(sorted(namespace.quota.amounts.keys() - whole.keys()))):
                message = f"has {extra}, which Rancher ignores unless the project's quota has it too. Add it there."
                yield Problem(f"{setting}.namespaces.{name}.quota", message)
        if over := exceeded(whole, [usual]):
            yield Problem(f"{setting}.namespaceQuota", f"is above the project's quota in {', '.join(over)}. Lower it.")
        elif over := exceeded(whole, map(self.share_of, self.namespaces)):
            yield Problem(
                f"{setting}.quota",
                f"its namespaces together get more {', '.join(over)} than it has. Raise it, or lower their quotas.",
            )
