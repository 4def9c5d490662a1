"""Holds a cluster's projects against what is in it: what they would take over, and whether their quotas fit."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field

from ..errors import Problem
from ..roles.binding_names import BindingHistory
from .quotas import exceeded
from .settings import ProjectSettings
from .survey import CREATOR, Survey


@dataclass(frozen=True, kw_only=True)
class ProjectHistory:
    """What earlier runs recorded about a cluster's projects, and what this one adopts."""

    project_ids: Mapping[str, str] = field(default_factory=dict)
    namespaces: Collection[str] = ()
    """Those that are deployed. Members can edit them, so nothing about them may hold up a run."""
    adopted_namespaces: Collection[str] = ()
    members: Mapping[str, BindingHistory] = field(default_factory=dict)


@dataclass(frozen=True)
class LiveRules:
    name: str
    """The component's logical name."""
    owner: str
    projects: Mapping[str, ProjectSettings]
    history: ProjectHistory
    live: Survey

    def id_of(self, key: str) -> str | None:
        """Return the project's id, if Rancher still has it."""
        recorded = self.history.project_ids.get(key)
        return recorded if recorded in self.live.projects else None

    def shrinking(self) -> list[str]:
        """Return the projects whose new quota Rancher refuses until their namespaces have given some back."""
        return [
            key
            for key, project in self.projects.items()
            if project.quota
            and (project_id := self.id_of(key))
            and exceeded(project.quota.amounts, [self.live.projects[project_id].used])
        ]

    def losing_default_limits(self) -> list[str]:
        """Return the namespaces whose project has default limits now, and will have none."""
        limited = {project_id for project_id, project in self.live.projects.items() if project.has_default_limits}
        return [
            name
            for project in self.projects.values()
            if not project.default_limits
            for name in project.namespaces
            if name in self.live.namespaces and self.live.namespaces[name].project_id in limited
        ]

    def problems(self) -> Iterator[Problem]:
        for key, project in self.projects.items():
            if project_id := self.id_of(key):
                yield from self._quota_problems(key, project, project_id)
            else:
                yield from self._name_problems(key, project)
            for namespace in project.namespaces:
                if reason := self._namespace_problem(namespace):
                    yield Problem(f"projects.{key}.namespaces.{namespace}", reason)

    def _name_problems(self, key: str, project: ProjectSettings) -> Iterator[Problem]:
        """Rancher would create a second project of the same name."""
        name = (project.display_name or key).casefold()
        for project_id, other in self.live.projects.items():
            if other.name.casefold() == name and other.owner != self.owner:
                fix = f"Choose another name, or {self._how_to_adopt(f'project.{key}', project_id)}."
                yield Problem(f"projects.{key}", f"the cluster already has a project named {other.name}. {fix}")

    def _namespace_problem(self, name: str) -> str | None:
        if name in self.history.namespaces or not (live := self.live.namespaces.get(name)):
            return None
        if live.is_terminating:
            return "the cluster is still deleting a namespace of this name. Run `up` again once it has gone."
        if live.owner != self.owner and name not in self.history.adopted_namespaces:
            fix = f"Choose another name, or {self._how_to_adopt(f'namespace.{name}', name)}."
            return f"the cluster already has it, and the project's members would get all that is in it. {fix}"
        if live.goes_with_its_project:
            fix = f"Remove it in the cluster: `kubectl annotate namespace {name} {CREATOR}-`."
            return f"it has the annotation {CREATOR}, so Rancher would delete it with its project. {fix}"
        return None

    def _how_to_adopt(self, resource: str, identifier: str) -> str:
        return f"add `{self.name}.{resource}: {identifier}` under `ranchstack:adopt` to take it over"

    def _quota_problems(self, key: str, project: ProjectSettings, project_id: str) -> Iterator[Problem]:
        if not (project.quota and project.namespace_quota):
            return
        whole, usual = project.quota.amounts, project.namespace_quota.amounts
        inside = {name: one for name, one in self.live.namespaces.items() if one.project_id == project_id}
        declared = {name for other in self.projects.values() for name in other.namespaces}
        others = {
            name: {**usual, **one.quota}
            for name, one in inside.items()
            if name not in declared and not one.quota_refusal and not one.is_terminating
        }
        added = {resource: whole[resource] for resource in whole.keys() - self.live.projects[project_id].quota.keys()}
        if over := exceeded(whole, [*map(project.share_of, project.namespaces), *others.values()]):
            yield Problem(
                f"projects.{key}.quota",
                f"has too little {', '.join(over)} for its namespaces and for those that the settings do not have "
                f"({', '.join(sorted(others))}). Raise it, or remove those in an earlier run.",
            )
        elif over := exceeded(added, [usual] * len(inside)):
            yield Problem(
                f"projects.{key}.namespaceQuota",
                f"Rancher takes a new limit on {', '.join(over)} only if this share fits {len(inside)} times, once for "
                "each namespace. Lower it, and give larger shares with a namespace's own quota.",
            )
