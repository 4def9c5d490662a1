"""Defines the rules for signing in to Rancher, its roles and its global bindings."""

import re
from collections.abc import Iterator, Mapping

from ..record import UNKNOWN, Record, listed
from ..rule import rule

_AUTH_CONFIGS = "rancher2:index/authConfig*"
_GLOBAL_BINDING = "rancher2:index/globalRoleBinding:GlobalRoleBinding"
_GLOBAL_ROLE = "rancher2:index/globalRole:GlobalRole"
_ROLE_TEMPLATE = "rancher2:index/roleTemplate:RoleTemplate"

_SUBJECTS = ("userId", "userPrincipalId", "groupPrincipalId")
# The groups that directories fill with all their users, in lower case and without separators.
_CATCH_ALL = re.compile(r"everyone|everybody|(all|domain|authenticated)?users|all(company|employees|staff)?")


@rule(_AUTH_CONFIGS)
def no_open_sign_in(config: Record) -> Iterator[str]:
    """An identity provider lets only named groups and users sign in."""
    # The provider's defaults are enabled and unrestricted.
    if config.input("enabled") in (True, None) and config.input("accessMode") in ("unrestricted", "", None):
        yield (
            "everyone whom the identity provider knows can sign in. "
            "Set accessMode to restricted or required, and name the groups that may."
        )


@rule(_GLOBAL_BINDING, _GLOBAL_ROLE)
def named_admins(resource: Record) -> Iterator[str]:
    """Only a named group or user is an administrator of Rancher."""
    if resource.type == _GLOBAL_ROLE:
        is_admin = str(resource.input("name")).lower() == "admin" or _has_wildcard_rule(resource)
        if is_admin and resource.input("newUserDefault") is True:
            yield "every new user gets this role, which allows everything. Remove newUserDefault, and bind it by name."
    elif resource.input("globalRoleId") == "admin":
        subjects = [str(subject) for field in _SUBJECTS if (subject := resource.input(field))]
        if not subjects:
            yield "it binds admin to no subject. Name a group of administrators, or a user."
        for subject in subjects:
            if breadth := _breadth(subject):
                yield f"it gives admin to {subject}, which is {breadth}. Name a group of administrators, or a user."


@rule(_GLOBAL_ROLE, _ROLE_TEMPLATE)
def no_wildcard_role(role: Record) -> Iterator[str]:
    """No custom role allows every verb on every resource."""
    if _has_wildcard_rule(role):
        yield "a rule allows every verb on every resource. List the verbs or the resources that the role needs."


def _breadth(subject: str) -> str | None:
    """Return why a user's or a principal's id stands for more than named people, if it does."""
    if subject == UNKNOWN:
        return None
    kind, _, name = subject.lower().rpartition("://")
    if "*" in name or not name:
        return "a wildcard"
    if name.startswith("system:"):
        return "one of Kubernetes' own groups or users"
    if kind in ("github_org", "githubapp_org"):
        return "a whole GitHub organization"
    common_name = re.sub(r"^cn=([^,]*),.*", r"\1", name)  # LDAP names a group by its distinguished name
    if not kind.endswith("user") and _CATCH_ALL.fullmatch(re.sub(r"[\s/_-]", "", common_name)):
        return "a group that has everyone"
    return None


def _has_wildcard_rule(role: Record) -> bool:
    namespaced = [one for one in listed(role.input("inheritedNamespacedRules")) if isinstance(one, Mapping)]
    rules = [
        *listed(role.input("rules")),
        *listed(role.input("externalRules")),
        *(one for namespace in namespaced for one in listed(namespace.get("rules"))),
    ]
    return any(
        isinstance(one, Mapping) and "*" in listed(one.get("verbs")) and "*" in listed(one.get("resources"))
        for one in rules
    )
