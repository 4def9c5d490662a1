"""Recognises the bindings that no setting has, but that Rancher creates or ranchstack needs.

A label or a name alone never decides, because anyone can copy it. The subject and the role must be the ones that
Rancher would have chosen.
"""

import base64
import hashlib
import json
from collections import defaultdict
from contextlib import suppress

from ranchstack.probes.access import Item
from ranchstack.program.config.settings import LOCAL

from .declared import Deployed
from .live import ADMIN, Binding, Live, first_labelled
from .report import Source

DEFAULT_ROLE = "user"
_PREFIX = "authz.management.cattle.io"
_BOOTSTRAPPED = f"{_PREFIX}/bootstrapping", "admin-user"
_FIRST_ROLES = f"{_PREFIX}/creator-role-bindings"
_GLOBAL_OWNER = f"{_PREFIX}/grb-owner"
_FIRST_PROJECTS = f"{_PREFIX}/default-project", f"{_PREFIX}/system-project"


def user_id_for(principal_id: str) -> str:
    """Return the id of the user that Rancher creates for a principal. Other users get a random one."""
    return "u-" + base64.b32encode(hashlib.sha256(principal_id.encode()).digest()).decode().lower()[:10]


class Implicit:
    def __init__(self, deployed: Deployed, live: Live) -> None:
        self._live = live
        auth = deployed.settings.rancher and deployed.settings.rancher.auth
        self._user_prefix = f"{auth.provider}_user://" if auth else None
        self._first_admin = (first_labelled(live.users.values(), *_BOOTSTRAPPED) or {}).get("id")
        self._global_bindings = {binding.id: binding for binding in live.bindings if binding.scope == "global"}
        places = [*live.clusters, *(project_id.partition(":")[2] for project_id in live.projects)]
        self._system_accounts = {user_id_for(f"system://{place}"): place for place in places}
        self._our_places = {*deployed.project_ids.values(), *_with_first_projects(live, *deployed.cluster_ids.values())}

    def source(self, binding: Binding) -> Source | None:
        if binding.subject.kind != "user":
            return None
        return self._global_source(binding) if binding.scope == "global" else self._creator_source(binding)

    def system_account_of(self, user_id: str) -> str | None:
        """Return the cluster or project whose system account this is. Rancher does not list such users."""
        return None if user_id in self._live.users else self._system_accounts.get(user_id)

    def parent(self, binding: Binding) -> Binding | None:
        """Return the global binding from whose `inheritedClusterRoles` Rancher derived a cluster binding."""
        parent = self._global_bindings.get(binding.labels.get(_GLOBAL_OWNER, ""))
        if not parent or binding.scope != "cluster" or binding.place_id == LOCAL or binding.creator_id:
            return None
        inherited = self._live.global_roles.get(parent.role_id, {}).get("inheritedClusterRoles", [])
        return parent if binding.subject == parent.subject and binding.role_id in inherited else None

    def _global_source(self, binding: Binding) -> Source | None:
        user_id = binding.subject.id
        if user_id == self._live.token_user and binding.role_id == ADMIN:
            return Source("ranchstack", "the API token's user")
        if binding.creator_id:
            return None
        if user_id == self._first_admin and binding.role_id == ADMIN:
            return Source("rancher", "the first administrator")
        if binding.role_id == DEFAULT_ROLE and self.system_account_of(user_id):
            return Source("rancher", "a system account's default role")
        if binding.role_id == DEFAULT_ROLE and self._got_default_role(self._live.users.get(user_id, {})):
            return Source("rancher", "the default role, from the first sign-in")
        return None

    def _got_default_role(self, user: Item) -> bool:
        """Return whether Rancher created the user for the configured provider, while `user` was a default role."""
        is_providers = any(
            self._user_prefix and principal.startswith(self._user_prefix) and user_id_for(principal) == user["id"]
            for principal in user.get("principalIds", [])
        )
        with suppress(KeyError, TypeError, ValueError):
            return is_providers and DEFAULT_ROLE in json.loads(user["annotations"][_FIRST_ROLES])["required"]
        return False

    def _creator_source(self, binding: Binding) -> Source | None:
        places = self._live.clusters if binding.scope == "cluster" else self._live.projects
        user_id, owner = binding.subject.id, f"{binding.scope}-owner"
        is_creator = places.get(binding.place_id, {}).get("creatorId") == user_id
        if not is_creator or (binding.name, binding.role_id) != (f"creator-{owner}", owner):
            return None
        if user_id == self._live.token_user and binding.place_id in self._our_places:
            return Source("ranchstack", f"the API token's user created the {binding.scope}")
        return None


def _with_first_projects(live: Live, *cluster_ids: str) -> set[str]:
    """Return the clusters' ids, and those of the Default and System projects that Rancher creates with each."""
    projects: dict[str, list[Item]] = defaultdict(list)
    for project_id, project in live.projects.items():
        projects[project_id.partition(":")[0]].append(project)
    first = (first_labelled(projects[cluster], label, "true") for cluster in cluster_ids for label in _FIRST_PROJECTS)
    return {*cluster_ids, *(project["id"] for project in first if project)}
