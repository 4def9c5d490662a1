"""Verifies that Rancher knows the users and roles in bindings. The provider would bind a user who does not exist."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, cast
from urllib.parse import quote

import pulumi
from pulumi import Input, Output, Resource

from ..access import RancherAccess
from ..errors import Problem, Refused
from ..rancher.api import RancherApi
from ..rancher.asking import ask
from .builtin import EXAMPLES, Context
from .settings import Grant


async def known_users(
    rancher: RancherAccess,
    bindings: Mapping[str, Grant],
    *,
    context: Context = "cluster",
    custom_roles: Collection[str] = (),
    setting: str = "bindings",
    resource: Resource | None = None,
) -> dict[str, str]:
    """Return the user's id for each binding that names one. It may raise `Refused`, so await it before the cluster.

    A preview in which Rancher does not answer yet gets no ids. `custom_roles` may not exist yet, and are not looked up.
    """
    if not bindings:
        return {}
    step = "Rancher lists its users"
    return await ask(rancher, step, lambda api: look_up(api, bindings, setting, context, custom_roles), resource) or {}


def subject_inputs(grant: Grant, user_id: str | None) -> tuple[dict[str, Any], list[str] | None]:
    """Return a binding's subject as the provider takes it, and the changes to ignore. `user_id` is from Rancher."""
    # If Rancher does not answer in a preview, the missing id must not show as a change.
    is_unasked = bool(grant.username) and user_id is None
    unknown = Output.from_input(cast(Input[str], pulumi.UNKNOWN))
    inputs = {"user_id": unknown if is_unasked else grant.user_id or user_id, "group_principal_id": grant.group}
    return inputs, ["userId"] if is_unasked else None


async def look_up(
    api: RancherApi,
    bindings: Mapping[str, Grant],
    setting: str,
    context: Context = "cluster",
    custom_roles: Collection[str] = (),
) -> dict[str, str]:
    ids: dict[str, str] = {}
    problems: list[Problem] = []
    holders: dict[tuple[str, str], str] = {}
    for name, binding in bindings.items():
        where = f"{setting}.{name}"
        if binding.role not in custom_roles and (problem := await role_problem(api, binding.role, [context])):
            problems.append(Problem(f"{where}.role", problem))
        if not (user := binding.user_id or binding.username):
            continue
        if not (found := await _user_id(api, binding)):
            fix = (
                "Correct it, or create the user first. Someone from an identity provider has no username: "
                "they must sign in once, and are then named by userId."
            )
            field = "userId" if binding.user_id else "username"
            problems.append(Problem(f"{where}.{field}", f"Rancher at {api.host} shows no user {user}. {fix}"))
            continue
        ids[name] = found
        if (first := holders.setdefault((found, binding.role), name)) != name:
            problems.append(Problem(where, f"gives {user} the same role as {first}, which Rancher refuses. Keep one."))
    if problems:
        raise Refused(problems)
    return ids


async def role_problem(api: RancherApi, role_id: str, contexts: Sequence[Context]) -> str | None:
    context = contexts[0]
    role = await api.get_if_shown(f"/v3/{'globalroles' if context == 'global' else 'roletemplates'}/{role_id}")
    if role is None or (context != "global" and role.get("context") not in contexts):
        return f"Rancher has no {context} role {role_id}. Give the id of one, such as {EXAMPLES[context]}."
    return None


async def _user_id(api: RancherApi, binding: Grant) -> str | None:
    if binding.user_id:
        return binding.user_id if await api.get_if_shown(f"/v3/users/{quote(binding.user_id)}") else None
    users = await api.find("users", username=str(binding.username))
    return next((str(user["id"]) for user in users if user.get("username") == binding.username), None)
