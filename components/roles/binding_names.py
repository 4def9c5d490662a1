"""Chooses each binding's name in Rancher, which is also the last part of its resource's name.

Rancher refuses a second binding of one subject and role, and Pulumi creates a renamed resource before it deletes the
old one. So a binding is named after its key only when it is created, and keeps that name when the key changes.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from itertools import chain, count
from typing import Any, Literal

from pulumi import Input, Resource

from ..access import RancherAccess
from ..errors import Problem, Refused
from ..outputs import known
from ..rancher.api import RancherApi
from ..rancher.asking import ask
from .settings import Grant

# Rancher creates these itself, for the user who created the cluster or the project.
CREATORS_BINDINGS = ("creator-cluster-owner", "creator-project-owner")
_GENERATED_PREFIXES = ("crtb-", "prtb-")

Holders = dict[str, list[str]]
"""For each key, the names of the bindings in Rancher that have its subject and role."""


@dataclass(frozen=True, kw_only=True)
class BindingHistory:
    """What earlier runs recorded about the bindings of a cluster or a project."""

    grants: Mapping[str, str] | None = None
    """The last run's `binding_grants`. Without it, every name that Rancher did not generate counts as ours."""
    adopted: Collection[str] = ()
    """The keys of bindings that are imported, whatever they are called in Rancher."""


@dataclass(frozen=True)
class BindingTarget:
    """The cluster or the project on which roles are bound."""

    context: Literal["cluster", "project"]
    id: str | None
    """It is None until Rancher has it."""
    custom_roles: Mapping[str, Input[str]] = field(default_factory=dict)
    """The id of each role that bindings name by its key."""


def grant(binding: Grant) -> str:
    """Describe what a binding gives to whom."""
    return f"{binding.role} for {binding.subject}"


async def binding_names(
    rancher: RancherAccess,
    target: BindingTarget,
    bindings: Mapping[str, Grant],
    user_ids: Mapping[str, str],
    history: BindingHistory,
    *,
    setting: str = "bindings",
    resource: Resource | None = None,
) -> dict[str, str]:
    """Return the name for each key. Raise `Refused` for a binding that someone else has already created."""
    if not bindings:
        return {}
    step = f"Rancher lists the {target.context}'s bindings"
    holders = await ask(rancher, step, lambda api: find_holders(api, target, bindings, user_ids), resource)
    return choose_names(bindings, holders, history, setting)


async def find_holders(
    api: RancherApi, target: BindingTarget, bindings: Mapping[str, Grant], user_ids: Mapping[str, str]
) -> Holders:
    live: list[dict[str, Any]]
    if target.id:
        live = await api.find(f"{target.context}roletemplatebindings", **{f"{target.context}Id": target.id})
    else:  # what a new one will start with
        token = await api.get_if_shown(f"/v3/tokens/{api.token.partition(':')[0]}") or {}
        owner = f"{target.context}-owner"
        live = [{"name": f"creator-{owner}", "roleTemplateId": owner, "userId": token.get("userId")}]
    holders = {}
    for key, binding in bindings.items():
        kind, subject = ("groupPrincipalId", binding.group) if binding.group else ("userId", user_ids.get(key))
        if username := binding.created_user:
            users = await api.find("users", username=username)
            subject = next((user["id"] for user in users if user.get("username") == username), None)
        role = await known(target.custom_roles.get(binding.role, binding.role))
        holders[key] = sorted(
            one["name"] for one in live if subject and (one.get(kind), one["roleTemplateId"]) == (subject, role)
        )
    return holders


def choose_names(
    bindings: Mapping[str, Grant], holders: Holders | None, history: BindingHistory, setting: str
) -> dict[str, str]:
    """Return the name for each key.

    `holders` is None in a preview that Rancher does not answer, which then uses `history` alone.
    """

    def is_ours(name: str) -> bool:
        if name in CREATORS_BINDINGS:
            return False
        recorded = not name.startswith(_GENERATED_PREFIXES) if history.grants is None else name in history.grants
        return recorded or name in bindings

    names, problems = {}, []
    for key in bindings:
        found = (holders or {}).get(key, [])
        if ours := list(filter(is_ours, found)):
            names[key] = key if key in ours or (key in history.adopted and history.grants is None) else ours[0]
        elif key in history.adopted:
            names[key] = key
        elif creators := [name for name in found if name in CREATORS_BINDINGS]:
            names[key] = creators[0]
        elif found:
            reason = f"Rancher already has this subject in this role, as {found[0]}, and refuses a second binding."
            problems.append(Problem(f"{setting}.{key}", f"{reason} Delete that one, adopt it, or remove this one."))
    if problems:
        raise Refused(problems)

    last = {given: name for name, given in (history.grants or {}).items() if holders is None or is_ours(name)}
    for key in sorted(bindings.keys() - names.keys()):
        if (name := last.get(grant(bindings[key]))) and name not in names.values():
            names[key] = name
    for key in sorted(bindings.keys() - names.keys()):
        taken = {*CREATORS_BINDINGS, *names.values(), *(bindings.keys() - names.keys() - {key})}
        candidates = chain([key], (f"{key[:58]}-{number}" for number in count(2)))
        names[key] = next(name for name in candidates if name not in taken)
    return names
