"""The grants that the settings have, under the ids that Rancher knows."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from ranchstack.components.roles.settings import Grant
from ranchstack.program.config.settings import EnvironmentSettings
from ranchstack.program.layers.downstream.outputs import CLUSTER_IDS
from ranchstack.program.layers.projects.outputs import PROJECT_IDS
from ranchstack.program.layers.projects.placement import projects_on
from ranchstack.program.layers.rancher.outputs import ROLE_IDS
from ranchstack.program.outputs import Outputs

from .live import Binding, BindingScope, Live
from .report import Source


class Key(NamedTuple):
    """What a binding grants. Its name and labels are no part of this, because anyone can copy them."""

    scope: BindingScope
    place_id: str
    is_group: bool
    subject_id: str
    role_id: str

    @classmethod
    def of(cls, binding: Binding) -> "Key":
        subject = binding.subject
        return cls(binding.scope, binding.place_id, subject.kind == "group", subject.id, binding.role_id)


@dataclass(frozen=True)
class Deployed:
    """An environment's settings, with what its state says about them."""

    settings: EnvironmentSettings
    outputs: Outputs
    resource_ids: Collection[str]
    """The ids of all resources in the state."""

    @property
    def cluster_ids(self) -> Mapping[str, str]:
        return CLUSTER_IDS.entries(self.outputs)

    @property
    def project_ids(self) -> dict[tuple[str, str], str]:
        """The id of each project that the settings have, by its cluster's name and its own."""
        return {
            (cluster, project): project_id
            for cluster, ids in PROJECT_IDS.entries(self.outputs).items()
            for project, project_id in ids.items()
            if project in projects_on(self.settings, cluster)
        }

    @property
    def role_ids(self) -> dict[str, str | None]:
        """The id of each custom role in the settings, or None for one that is not created yet."""
        rancher = self.settings.rancher
        return {name: ROLE_IDS.entry(self.outputs, name) for name in (rancher.roles if rancher else ())}


def declared_bindings(deployed: Deployed, live: Live) -> dict[Key, Source]:
    """Return the source of each binding that the settings ask for, and whose place, subject and role exist."""
    declared, role_ids = {}, deployed.role_ids
    for scope, place_id, path, grant in _grants(deployed):
        subject_id = subject_id_of(grant, live)
        # Someone else may have created a user under the name that a deploy user is to get.
        if not subject_id or (grant.created_user and subject_id not in deployed.resource_ids):
            continue
        if role_id := role_ids.get(grant.role, grant.role):
            declared[Key(scope, place_id, bool(grant.group), subject_id, role_id)] = Source("setting", path)
        if grant.created_user:
            sign_in = Source("ranchstack", f"lets the deploy user of {path} sign in")
            declared[Key("global", "", False, subject_id, "user-base")] = sign_in
    return declared


def subject_id_of(grant: Grant, live: Live) -> str | None:
    username = grant.username or grant.created_user
    return live.user_named(username) if username else grant.group or grant.user_id


def _grants(deployed: Deployed) -> Iterator[tuple[BindingScope, str, str, Grant]]:
    settings = deployed.settings
    for name, cluster in settings.downstream.items():
        if cluster_id := deployed.cluster_ids.get(name):
            for key, binding in cluster.bindings.items():
                yield "cluster", cluster_id, f"downstream.{name}.bindings.{key}", binding
    for (_, name), project_id in deployed.project_ids.items():
        for key, member in settings.projects[name].members.items():
            yield "project", project_id, f"projects.{name}.members.{key}", member
    if settings.rancher:
        for key, global_binding in settings.rancher.global_bindings.items():
            yield "global", "", f"rancher.globalBindings.{key}", global_binding
