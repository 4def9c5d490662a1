"""Creates custom roles, and binds global ones."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import pulumi_rancher2 as rancher2
from pulumi import ComponentResource, Output, ResourceOptions

from ..access import RancherAccess
from ..errors import Problem, Refused
from ..naming import physical_name
from ..rancher.api import RancherApi
from ..rancher.asking import ask
from ..rancher.provider import child_options
from .settings import GlobalBinding, Role, RoleRule, in_order_of_inheritance
from .subjects import known_users, role_problem, subject_inputs

# The provider takes an empty description or list of rules for "leave it as it is". Every user has this rule already.
_NO_DESCRIPTION = "Managed by ranchstack."
_NO_RULES = [RoleRule(api_groups=["authorization.k8s.io"], resources=["selfsubjectaccessreviews"], verbs=["create"])]


@dataclass(frozen=True, kw_only=True)
class RancherRolesArgs:
    rancher: RancherAccess
    name_prefix: str
    """The start of each global binding's name, so that deployments can share a Rancher."""
    roles: Mapping[str, Role] = field(default_factory=dict)
    global_bindings: Mapping[str, GlobalBinding] = field(default_factory=dict)


class RancherRoles(ComponentResource):
    """Custom roles and global bindings. `apply()` checks them against Rancher and creates them."""

    ids: dict[str, Output[str]]
    """The id of each role, which Rancher generates. `apply()` sets it."""

    def __init__(self, name: str, args: RancherRolesArgs, opts: ResourceOptions | None = None) -> None:
        super().__init__("ranchstack:index:RancherRoles", name, None, opts)
        self._logical, self._args, self.ids = name, args, {}

    async def apply(self) -> None:
        args = self._args
        user_ids = await checked_users(args)
        child = child_options(self, self._logical, args.rancher)
        for name in in_order_of_inheritance(args.roles):
            self.ids[name] = self._role(name, args.roles[name], child).id
        for key, binding in args.global_bindings.items():
            subject, ignored = subject_inputs(binding, user_ids.get(key))
            rancher2.GlobalRoleBinding(
                f"{self._logical}.binding.{key}",
                name=physical_name(args.name_prefix, key, limit=63),
                global_role_id=self.ids.get(binding.role, binding.role),
                **subject,
                opts=child.merge(ResourceOptions(delete_before_replace=True, ignore_changes=ignored)),
            )

    def _role(self, name: str, role: Role, child: ResourceOptions) -> rancher2.GlobalRole | rancher2.RoleTemplate:
        logical, inherited = f"{self._logical}.role.{name}", [self.ids.get(other, other) for other in role.inherits]
        common: dict[str, Any] = {
            "name": name,
            "description": role.description or _NO_DESCRIPTION,
            "rules": [rule.model_dump(exclude_defaults=True) for rule in role.rules or _NO_RULES],
        }
        if role.context == "global":
            return rancher2.GlobalRole(logical, inherited_cluster_roles=inherited, **common, opts=child)
        return rancher2.RoleTemplate(logical, context=role.context, role_template_ids=inherited, **common, opts=child)


async def checked_users(args: RancherRolesArgs) -> dict[str, str]:
    """Return the user's id for each binding that names one. Raise `Refused` for a user or role that Rancher lacks."""

    async def inheritance(api: RancherApi) -> list[Problem]:
        return [
            Problem(f"rancher.roles.{name}.inherits", problem)
            for name, role in args.roles.items()
            for other in role.inherits
            if other not in args.roles and (problem := await role_problem(api, other, role.inherited_contexts))
        ]

    if args.roles and (problems := await ask(args.rancher, "Rancher lists its roles", inheritance, None)):
        raise Refused(problems)
    setting = "rancher.globalBindings"
    return await known_users(
        args.rancher, args.global_bindings, context="global", custom_roles=args.roles, setting=setting
    )
