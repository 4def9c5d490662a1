"""Defines the settings of custom roles, and of the bindings that grant a role."""

from collections.abc import Mapping
from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Literal, Self, TypeVar

from pydantic import AfterValidator, Field, model_validator

from ..effects import ROUTINE, routine
from ..settings import DnsLabel, Settings, shaped
from .builtin import Context, contexts_of

UserId = Annotated[
    str, shaped(r"(u|user)-[a-z0-9]+", "a Rancher user's id. Give one such as u-abc12, not a name, or use username")
]
Username = Annotated[str, shaped(r"\S(.*\S)?", "a user's name")]
GroupId = Annotated[
    str, shaped(r"[a-z0-9]+_(group|team|org)://.+", "a group's principal id. Give one such as okta_group://platform")
]
ApiGroup = Annotated[str, shaped(r"\*|[a-z0-9.-]*", 'an API group. Give one such as apps, or "" for the core group')]
ResourceKind = Annotated[
    str, shaped(r"(\*|[a-z0-9.-]+)(/(\*|[a-z0-9-]+))?", "a resource. Give its plural in lower case, such as pods/log")
]
# The provider takes no others.
Verb = Literal[
    "*",
    "bind",
    "create",
    "delete",
    "deletecollection",
    "escalate",
    "get",
    "impersonate",
    "list",
    "manage-namespaces",
    "own",
    "patch",
    "update",
    "updatepsa",
    "use",
    "view",
    "watch",
]

REBINDS = routine("deletes the old role binding")
_REDEFINES = routine("changes the permissions of everyone who has the role")


class Grant(Settings):
    """One subject's role."""

    user_id: Annotated[UserId | None, REBINDS] = Field(
        default=None, description="The id of a Rancher user, such as u-abc12."
    )
    username: Annotated[Username | None, REBINDS] = Field(
        default=None, description="The username of an existing local user."
    )
    group: Annotated[GroupId | None, REBINDS] = Field(
        default=None, description="The principal id of a group in the identity provider, such as okta_group://platform."
    )
    role: Annotated[DnsLabel, REBINDS]

    @classmethod
    def _subject_fields(cls) -> list[str]:
        return [name for name in cls.model_fields if name != "role"]

    @model_validator(mode="after")
    def _has_one_subject(self) -> Self:
        if sum(bool(getattr(self, name)) for name in self._subject_fields()) != 1:
            *others, last = (str(type(self).model_fields[name].alias) for name in self._subject_fields())
            raise ValueError(f"a binding has one subject. Set exactly one of {', '.join(others)} and {last}.")
        return self

    @property
    def subject(self) -> str:
        return str(next(filter(None, (getattr(self, name) for name in self._subject_fields()))))

    @property
    def created_user(self) -> str | None:
        """The username, if the user is created for this binding."""
        return None


G = TypeVar("G", bound=Grant)


def distinct(grants: dict[str, G]) -> dict[str, G]:
    seen: dict[G, str] = {}
    for name, grant in grants.items():
        if seen.setdefault(grant, name) != name:
            raise ValueError(f"{seen[grant]} and {name} are the same binding, which Rancher refuses. Keep one.")
    return grants


class GlobalBinding(Grant):
    """One subject's role on Rancher itself."""

    role: Annotated[DnsLabel, REBINDS] = Field(
        description="The id of a global role, such as admin, or a key of `rancher.roles`."
    )


class RoleRule(Settings):
    """What a role allows, as in a Kubernetes Role."""

    api_groups: Annotated[list[ApiGroup], ROUTINE] = Field(
        min_length=1, description='The API groups, with `""` for the core group.'
    )
    resources: Annotated[list[ResourceKind], ROUTINE] = Field(
        min_length=1, description="The resources, such as `deployments` or `pods/log`."
    )
    verbs: Annotated[list[Verb], ROUTINE] = Field(min_length=1, description="The verbs.")
    resource_names: Annotated[list[str], ROUTINE] = Field(
        default_factory=list, description="The only objects that the rule applies to. By default it applies to all."
    )


class Role(Settings):
    """A custom role. Bindings name it by its key."""

    context: Annotated[Context, routine("changes where the role can be bound")] = Field(
        description="Where it is bound: on Rancher itself, on a cluster or in a project."
    )
    description: Annotated[str | None, ROUTINE] = Field(
        default=None, description="A description that Rancher shows for the role."
    )
    rules: Annotated[list[RoleRule], _REDEFINES] = Field(default_factory=list, description="What it allows.")
    inherits: Annotated[list[DnsLabel], _REDEFINES] = Field(
        default_factory=list,
        description="Roles whose rules it has too. A global role names cluster roles, and has them on every "
        "downstream cluster.",
    )

    @model_validator(mode="after")
    def _allows_something(self) -> Self:
        if not (self.rules or self.inherits):
            raise ValueError("the role allows nothing. Give it rules, or roles that it inherits.")
        return self

    @property
    def inherited_contexts(self) -> tuple[Context, ...]:
        """The contexts of the roles that it may inherit."""
        return ("cluster",) if self.context == "global" else (self.context, "cluster", "project")


def in_order_of_inheritance(roles: Mapping[str, Role]) -> list[str]:
    """Return the roles' names, each after those that it inherits."""
    inherited = {name: [other for other in role.inherits if other in roles] for name, role in roles.items()}
    return list(TopologicalSorter(inherited).static_order())


def _checked_roles(roles: dict[str, Role]) -> dict[str, Role]:
    if taken := next(filter(contexts_of, roles), None):
        raise ValueError(f"{taken} is a built-in role, which cannot be changed. Choose another name.")
    try:
        in_order_of_inheritance(roles)
    except CycleError as error:
        raise ValueError(f"these inherit in a circle: {', '.join(error.args[1])}. Remove one link.") from None
    return roles


Roles = Annotated[dict[DnsLabel, Role], AfterValidator(_checked_roles)]
GlobalBindings = Annotated[dict[DnsLabel, GlobalBinding], AfterValidator(distinct)]
