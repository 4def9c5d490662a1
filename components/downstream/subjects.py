"""Verifies that Rancher knows the users and roles in bindings. The provider would bind a user who does not exist."""

from collections.abc import Mapping
from urllib.parse import quote

from pulumi import Resource

from ..access import RancherAccess
from ..errors import Problem, Refused
from ..rancher.api import RancherApi
from .asking import ask
from .settings import Binding


async def known_users(
    rancher: RancherAccess,
    bindings: Mapping[str, Binding],
    *,
    setting: str = "bindings",
    resource: Resource | None = None,
) -> dict[str, str]:
    """Return the user's id for each binding that names one. It may raise `Refused`, so await it before the cluster.

    A preview in which Rancher does not answer yet gets no ids.
    """
    if not bindings:
        return {}
    return await ask(rancher, "Rancher lists its users", lambda api: look_up(api, bindings, setting), resource) or {}


async def look_up(api: RancherApi, bindings: Mapping[str, Binding], setting: str) -> dict[str, str]:
    ids: dict[str, str] = {}
    problems: list[Problem] = []
    holders: dict[tuple[str, str], str] = {}
    for name, binding in bindings.items():
        where = f"{setting}.{name}"
        role = await api.get_if_shown(f"/v3/roletemplates/{binding.role}")
        if role is None or role.get("context") != "cluster":
            fix = "Give the id of one, such as cluster-owner or cluster-member."
            problems.append(Problem(f"{where}.role", f"Rancher has no cluster role {binding.role}. {fix}"))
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


async def _user_id(api: RancherApi, binding: Binding) -> str | None:
    if binding.user_id:
        return binding.user_id if await api.get_if_shown(f"/v3/users/{quote(binding.user_id)}") else None
    users = await api.find("users", username=str(binding.username))
    return next((str(user["id"]) for user in users if user.get("username") == binding.username), None)
