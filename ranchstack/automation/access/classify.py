"""Decides where each of Rancher's grants comes from. It sends no request."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import get_args

from ranchstack.probes.access import Item
from ranchstack.program.config.settings import LOCAL

from .declared import Deployed, Key, declared_bindings
from .implicit import DEFAULT_ROLE, Implicit
from .live import Binding, Live
from .report import UNMANAGED, AccessGrant, AccessReport, Place, Scope, Source, Subject
from .roles import roles_in_use
from .sign_in import sign_in_grants


def classify(environment: str, deployed: Deployed, live: Live) -> AccessReport:
    rancher = deployed.settings.rancher
    assert rancher
    names, implicit = _Names(deployed, live), Implicit(deployed, live)
    others = _other_clusters(deployed, live)
    bound = [
        AccessGrant(
            scope=binding.scope,
            subject=_shown_subject(binding.subject, implicit),
            role=names.role(binding.role_id),
            role_id=binding.role_id,
            source=source,
            cluster=names.cluster(binding.cluster_id) if binding.scope != "global" else None,
            project=names.project(binding.place_id) if binding.scope == "project" else None,
            binding_id=binding.id,
        )
        for binding, source in _sources(deployed, live, implicit)
        if binding.cluster_id not in others
    ]
    grants = [*sign_in_grants(rancher, live), *sorted([*bound, *_new_user_defaults(live, names)], key=_order)]
    return AccessReport(environment, grants, roles_in_use(grants, live), list(map(names.cluster, sorted(others))))


def _other_clusters(deployed: Deployed, live: Live) -> set[str]:
    """Return the ids of the clusters to leave out, because other environments may share an existing Rancher."""
    if deployed.settings.installed_rancher:
        return set()
    # A deleted cluster's bindings outlive it for a while.
    bound = (binding.cluster_id for binding in live.bindings if binding.cluster_id)
    return {*live.clusters, *bound} - {LOCAL, *deployed.cluster_ids.values()}


def _sources(deployed: Deployed, live: Live, implicit: Implicit) -> Iterator[tuple[Binding, Source]]:
    """Yield each binding with its source, which accounts for one binding only: a duplicate would outlive it."""
    declared = declared_bindings(deployed, live)
    sources: dict[str, Source] = {}
    holders: dict[Key, str] = {}
    # Global bindings come first, since others derive from them. Among duplicates, ours wins, and then the oldest.
    for binding in sorted(live.bindings, key=lambda one: (one.scope != "global", one.id not in deployed.resource_ids)):
        key = Key.of(binding)
        if parent := implicit.parent(binding):
            kind = sources[parent.id].kind
            detail = f"derived from the global binding {parent.id}"
            source = Source("unmanaged" if kind == "unmanaged" else "rancher", detail)
        elif not (known := declared.get(key) or implicit.source(binding)):
            source = UNMANAGED
        elif (holder := holders.setdefault(key, binding.id)) != binding.id:
            source = Source("unmanaged", f"a duplicate of {holder}")
        else:
            source = known
        sources[binding.id] = source
        yield binding, source


def _new_user_defaults(live: Live, names: "_Names") -> Iterator[AccessGrant]:
    subject = Subject("newUsers", "every new user")
    for role_id, role in live.global_roles.items():
        if role.get("newUserDefault"):
            source = Source("rancher", "the default role") if role_id == DEFAULT_ROLE else UNMANAGED
            yield AccessGrant(scope="global", subject=subject, role=names.role(role_id), role_id=role_id, source=source)


def _shown_subject(subject: Subject, implicit: Implicit) -> Subject:
    place = subject.kind == "user" and implicit.system_account_of(subject.id)
    return replace(subject, name=f"system account of {place}") if place else subject


def _order(grant: AccessGrant) -> tuple[int, str, str, str, str]:
    return get_args(Scope).index(grant.scope), str(grant.cluster), str(grant.project), str(grant.subject), grant.role


class _Names:
    """Gives clusters, projects and roles their names in the settings, where they have one."""

    def __init__(self, deployed: Deployed, live: Live) -> None:
        self._live = live
        self._clusters = {LOCAL: LOCAL} | {cluster_id: name for name, cluster_id in deployed.cluster_ids.items()}
        self._projects = {project_id: name for (_, name), project_id in deployed.project_ids.items()}
        self._roles = {role_id: name for name, role_id in deployed.role_ids.items()}

    def cluster(self, cluster_id: str) -> Place:
        return _place(cluster_id, self._clusters, self._live.clusters)

    def project(self, project_id: str) -> Place:
        return _place(project_id, self._projects, self._live.projects)

    def role(self, role_id: str) -> str:
        return self._roles.get(role_id, role_id)


def _place(place_id: str, ours: Mapping[str, str], live: Mapping[str, Item]) -> Place:
    return Place(place_id, ours.get(place_id) or live.get(place_id, {}).get("name") or place_id, place_id in ours)
