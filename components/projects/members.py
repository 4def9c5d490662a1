"""Binds a project's members."""

from collections.abc import Mapping
from dataclasses import dataclass

import pulumi_rancher2 as rancher2
from pulumi import Input, ResourceOptions

from ..access import RancherAccess
from ..roles.binding_names import CREATORS_BINDINGS, BindingHistory, BindingTarget, binding_names, grant
from ..roles.subjects import known_users, subject_inputs
from .settings import Member


@dataclass(frozen=True)
class Members:
    members: Mapping[str, Member]
    custom_roles: Mapping[str, Input[str]]
    user_ids: Mapping[str, str]
    names: Mapping[str, str]
    """Each binding's name in Rancher, by its key."""

    @classmethod
    async def checked(
        cls,
        rancher: RancherAccess,
        project: str,
        members: Mapping[str, Member],
        *,
        project_id: str | None,
        custom_roles: Mapping[str, Input[str]],
        history: BindingHistory | None,
    ) -> "Members":
        """Raise `Refused` for a user or role that Rancher lacks, and for a binding that someone else has created."""
        setting, target = f"projects.{project}.members", BindingTarget("project", project_id, custom_roles)
        user_ids = await known_users(rancher, members, context="project", custom_roles=custom_roles, setting=setting)
        names = await binding_names(rancher, target, members, user_ids, history or BindingHistory(), setting=setting)
        return cls(members, custom_roles, user_ids, names)

    @property
    def grants(self) -> dict[str, str]:
        return {self.names[key]: grant(member) for key, member in self.members.items()}

    def bind(self, prefix: str, project_id: Input[str], child: ResourceOptions) -> None:
        for key, member in self.members.items():
            if (name := self.names[key]) in CREATORS_BINDINGS:
                continue
            subject, ignored = subject_inputs(member, self.user_ids.get(key))
            rancher2.ProjectRoleTemplateBinding(
                f"{prefix}.{name}",
                name=name,
                project_id=project_id,
                role_template_id=self.custom_roles.get(member.role, member.role),
                **subject,
                opts=child.merge(ResourceOptions(delete_before_replace=True, ignore_changes=ignored)),
            )
