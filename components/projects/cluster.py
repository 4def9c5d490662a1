"""Creates one cluster's projects, with their members and namespaces.

A namespace is a Kubernetes object with Rancher's annotations. The rancher2 provider's own resource is deleted with its
project, cannot move into a project that has a quota, and removes the labels that others have added.
"""

import asyncio
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import pulumi
import pulumi_kubernetes as k8s
import pulumi_rancher2 as rancher2
from pulumi import ComponentResource, Input, Output, ResourceOptions

from ..access import ClusterAccess, RancherAccess
from ..errors import NotReady, Refused
from ..kube import reader, resources
from ..outputs import known, resolved
from ..rancher.api import RancherApi
from ..rancher.asking import ask
from ..rancher.provider import child_options
from . import survey
from .live_rules import LiveRules, ProjectHistory
from .members import Members
from .quotas import Amounts, exceeded
from .rules import clashes
from .settings import ProjectSettings


@dataclass(frozen=True, kw_only=True)
class ClusterProjectsArgs:
    rancher: RancherAccess
    cluster: ClusterAccess
    """The cluster as `activate()` returns it, with its id in Rancher as `identifier`."""
    projects: Mapping[str, ProjectSettings]
    """Their `clusters` and `cluster_labels` are not read."""
    owner: str
    """A name for this deployment. What carries it is taken back after a destroy, and anything else is refused."""
    custom_roles: Mapping[str, Input[str]] = field(default_factory=dict)
    """The id of each role that members name by its key, as in `RancherRoles.ids`."""
    history: ProjectHistory = field(default_factory=ProjectHistory)


class ClusterProjects(ComponentResource):
    """The projects of one cluster. `apply()` checks them against it and creates them. Destroy keeps the namespaces."""

    ids: dict[str, Output[str]]
    """The id of each project. `apply()` sets it."""
    member_grants: dict[str, dict[str, str]]
    """For each project, the `grants` of the next run's `BindingHistory`. `apply()` sets it."""

    def __init__(self, name: str, args: ClusterProjectsArgs, opts: ResourceOptions | None = None) -> None:
        quotas = (problem for key, one in args.projects.items() for problem in one.quota_problems(f"projects.{key}"))
        if problems := [*clashes(args.projects), *quotas]:
            raise Refused(problems)
        super().__init__("ranchstack:index:ClusterProjects", name, None, opts)
        self._logical, self._args, self.ids, self.member_grants = name, args, {}, {}

    async def apply(self) -> None:
        args, rules = self._args, await self._live_rules()
        checks = (
            Members.checked(
                args.rancher,
                key,
                project.members,
                project_id=rules.id_of(key) if rules else None,
                custom_roles=args.custom_roles,
                history=args.history.members.get(key),
            )
            for key, project in args.projects.items()
        )
        members = dict(zip(args.projects, await asyncio.gather(*checks), strict=True))
        in_rancher = child_options(self, self._logical, args.rancher)
        shrinking = {key: str(rules.id_of(key)) for key in rules.shrinking()} if rules else {}
        self.ids = {key: self._project(key, in_rancher) for key in args.projects if key not in shrinking}
        namespaces = self._namespaces({**self.ids, **shrinking})
        for key, project_id in shrinking.items():
            await self._until_quota_is_free(key, project_id, namespaces)
            self.ids[key] = self._project(key, in_rancher)
        for key, own in members.items():
            own.bind(f"{self._logical}.member.{key}", self.ids[key], in_rancher)
            self.member_grants[key] = own.grants
        if rules and not pulumi.runtime.is_dry_run() and (unlimited := rules.losing_default_limits()):
            await self._remove_default_limits(unlimited, namespaces)

    async def _live_rules(self) -> LiveRules | None:
        """Raise `Refused` for what the cluster does not allow. Return None in a preview that cannot ask it."""
        args = self._args
        if not (cluster_id := await known(args.cluster.identifier)):
            return None
        step = "Rancher lists the cluster's projects and namespaces"
        if not (live := await ask(args.rancher, step, lambda api: survey.survey(api, cluster_id), self)):
            return None
        rules = LiveRules(self._logical, args.owner, args.projects, args.history, live)
        if problems := list(rules.problems()):
            raise Refused(problems)
        return rules

    def _project(self, key: str, child: ResourceOptions) -> Output[str]:
        project = self._args.projects[key]
        whole, usual, limits = (
            one and one.model_dump(exclude_none=True)
            for one in (project.quota, project.namespace_quota, project.default_limits)
        )
        quota: Any = whole and {"project_limit": whole, "namespace_default_limit": usual}
        container: Any = limits
        return rancher2.Project(
            f"{self._logical}.project.{key}",
            name=project.display_name or key,
            cluster_id=self._args.cluster.identifier,
            description=project.description,
            annotations={survey.OWNER: self._args.owner},
            resource_quota=quota,
            container_resource_limit=container,
            # A cluster is not `active` while it takes a snapshot, or while a node joins.
            wait_for_cluster=True,
            opts=child,
        ).id

    def _namespaces(self, project_ids: Mapping[str, Input[str]]) -> list[k8s.core.v1.Namespace]:
        args = self._args
        if not any(project.namespaces for project in args.projects.values()):
            return []
        child = resources.child_options(self, self._logical, args.cluster).merge(ResourceOptions(retain_on_delete=True))
        return [
            k8s.core.v1.Namespace(
                f"{self._logical}.namespace.{name}",
                metadata=k8s.meta.v1.ObjectMetaArgs(
                    name=name,
                    labels=_labels(project, name) or None,
                    annotations={
                        survey.OWNER: args.owner,
                        survey.PROJECT_ID: project_ids[key],
                        **_limit_annotations(project, name),
                    },
                ),
                opts=child,
            )
            for key, project in args.projects.items()
            for name in project.namespaces
        ]

    async def _remove_default_limits(self, names: list[str], namespaces: list[k8s.core.v1.Namespace]) -> None:
        """Rancher may have written the annotation too, and a server-side apply leaves a field with a second owner."""
        await resolved(Output.concat(*self.ids.values()))  # until then, Rancher would write it again
        async with reader.connect(await resolved(self._args.cluster.kubeconfig, *namespaces)) as cluster:
            for name in names:
                await cluster.annotate(reader.NAMESPACE, None, name, {survey.DEFAULT_LIMITS: None})

    async def _until_quota_is_free(self, key: str, project_id: str, namespaces: list[k8s.core.v1.Namespace]) -> None:
        if pulumi.runtime.is_dry_run():
            return
        cluster_id, quota = await resolved(self._args.cluster.identifier, *namespaces), self._args.projects[key].quota
        assert quota

        async def require_free(api: RancherApi) -> None:
            if over := exceeded(quota.amounts, [(await survey.projects_of(api, cluster_id))[project_id].used]):
                raise NotReady(f"its namespaces still hold more {', '.join(over)}")

        await ask(self._args.rancher, f"the project {key} fits in its new quota", require_free, self)


def _labels(project: ProjectSettings, name: str) -> dict[str, str]:
    own = project.namespaces[name]
    # With `enforce` alone, a Deployment is accepted without a word and its pods never appear.
    modes = ("enforce", "warn") if own.pod_security else ()
    return {f"pod-security.kubernetes.io/{mode}": str(own.pod_security) for mode in modes} | own.labels


def _limit_annotations(project: ProjectSettings, name: str) -> dict[str, str]:
    """Rancher copies a project's defaults to a namespace only once, so a change of them must be written here."""
    found = {survey.QUOTA: _as_rancher_writes({"limit": share})} if (share := project.share_of(name)) else {}
    limits = project.default_limits
    return found | ({survey.DEFAULT_LIMITS: _as_rancher_writes(limits.amounts)} if limits else {})


def _as_rancher_writes(value: Mapping[str, str | Amounts]) -> str:
    return json.dumps(value, separators=(",", ":"))
