"""Chooses each binding's name in Rancher, which is also the last part of its resource's name.

Rancher refuses a second binding of one subject and role, and Pulumi creates a renamed resource before it deletes the
old one. So a binding is named after its key only when it is created, and keeps that name when the key changes.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import chain, count
from typing import Any

from pulumi import Resource

from ..access import RancherAccess
from ..errors import Problem, Refused
from ..rancher.api import RancherApi
from .asking import ask
from .settings import Binding

# Rancher creates this binding itself, for the user who created the cluster.
CREATORS_BINDING = "creator-cluster-owner"
_CREATORS_ROLE = "cluster-owner"
_GENERATED_PREFIX = "crtb-"

Holders = dict[str, list[str]]
"""For each key, the names of the bindings in Rancher that have its subject and role."""


@dataclass(frozen=True, kw_only=True)
class BindingHistory:
    """What earlier runs recorded about a cluster's bindings."""

    grants: Mapping[str, str] | None = None
    """The last run's `binding_grants`. Without it, every name that Rancher did not generate counts as ours."""
    adopted: Collection[str] = ()
    """The keys of bindings that are imported, whatever they are called in Rancher."""


def grant(binding: Binding) -> str:
    """Describe what a binding gives to whom."""
    return f"{binding.role} for {binding.user_id or binding.username or binding.local_user or binding.group}"


async def binding_names(
    rancher: RancherAccess,
    cluster_id: str | None,
    bindings: Mapping[str, Binding],
    user_ids: Mapping[str, str],
    history: BindingHistory,
    *,
    setting: str = "bindings",
    resource: Resource | None = None,
) -> dict[str, str]:
    """Return the name for each key. Raise `Refused` for a binding that someone else has already created."""
    if not bindings:
        return {}
    step = "Rancher lists the cluster's bindings"
    holders = await ask(rancher, step, lambda api: find_holders(api, cluster_id, bindings, user_ids), resource)
    return choose_names(bindings, holders, history, setting)


async def find_holders(
    api: RancherApi, cluster_id: str | None, bindings: Mapping[str, Binding], user_ids: Mapping[str, str]
) -> Holders:
    live: list[dict[str, Any]]
    if cluster_id:
        live = await api.find("clusterroletemplatebindings", clusterId=cluster_id)
    else:  # what a new cluster will start with
        token = await api.get_if_shown(f"/v3/tokens/{api.token.partition(':')[0]}") or {}
        live = [{"name": CREATORS_BINDING, "roleTemplateId": _CREATORS_ROLE, "userId": token.get("userId")}]
    holders = {}
    for key, binding in bindings.items():
        field, subject = ("groupPrincipalId", binding.group) if binding.group else ("userId", user_ids.get(key))
        if binding.local_user:
            users = await api.find("users", username=binding.local_user)
            subject = next((user["id"] for user in users if user.get("username") == binding.local_user), None)
        holders[key] = sorted(
            one["name"]
            for one in live
            if subject and (one.get(field), one["roleTemplateId"]) == (subject, binding.role)
        )
    return holders


def choose_names(
    bindings: Mapping[str, Binding], holders: Holders | None, history: BindingHistory, setting: str
) -> dict[str, str]:
    """Return the name for each key.

    `holders` is None in a preview that Rancher does not answer, which then uses `history` alone.
    """

    def is_ours(name: str) -> bool:
        if name == CREATORS_BINDING:
            return False
        recorded = not name.startswith(_GENERATED_PREFIX) if history.grants is None else name in history.grants
        return recorded or name in bindings

    names, problems = {}, []
    for key in bindings:
        found = (holders or {}).get(key, [])
        if ours := list(filter(is_ours, found)):
            names[key] = key if key in ours or (key in history.adopted and history.grants is None) else ours[0]
        elif key in history.adopted:
            names[key] = key
        elif CREATORS_BINDING in found:
            names[key] = CREATORS_BINDING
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
        taken = {CREATORS_BINDING, *names.values(), *(bindings.keys() - names.keys() - {key})}
        candidates = chain([key], (f"{key[:58]}-{number}" for number in count(2)))
        names[key] = next(name for name in candidates if name not in taken)
    return names
