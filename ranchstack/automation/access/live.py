"""What Rancher has, indexed for the classification."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

from ranchstack.probes.access import Item, Listing

from .report import Subject

BindingScope = Literal["global", "cluster", "project"]
ADMIN = "admin"
_BINDINGS: dict[BindingScope, str] = {
    "global": "globalrolebindings",
    "cluster": "clusterroletemplatebindings",
    "project": "projectroletemplatebindings",
}


@dataclass(frozen=True)
class Binding:
    scope: BindingScope
    id: str
    name: str
    place_id: str
    """The cluster's id, or the project's as CLUSTER:PROJECT. It is empty for a global binding."""
    subject: Subject
    role_id: str
    labels: Mapping[str, str]
    creator_id: str | None
    """Who created it through the API. A binding that one of Rancher's controllers created has none."""

    @property
    def cluster_id(self) -> str:
        return self.place_id.partition(":")[0]


class Live:
    """Each map is by id. It and `bindings` have the oldest first, so an original comes before a copy of it."""

    def __init__(self, listing: Listing) -> None:
        def by_id(collection: str) -> dict[str, Item]:
            items = sorted(listing.collections.get(collection, []), key=lambda item: item.get("created", ""))
            return {item["id"]: item for item in items}

        self.token_user, self._token_principals = listing.user_id, listing.principals
        self.providers, self.users = by_id("authconfigs"), by_id("users")
        self.clusters, self.projects = by_id("clusters"), by_id("projects")
        self.global_roles, self.role_templates = by_id("globalroles"), by_id("roletemplates")
        self._owners = {
            principal: user["id"] for user in self.users.values() for principal in user.get("principalIds", [])
        }
        self.bindings = [
            self._binding(scope, item) for scope, collection in _BINDINGS.items() for item in by_id(collection).values()
        ]

    @property
    def is_complete(self) -> bool:
        """Whether the token's user is an administrator. Rancher silently shortens its lists for anyone else."""
        holders = {self.token_user, *self._token_principals}
        return any(
            binding.scope == "global" and binding.subject.id in holders and self.is_admin_role(binding.role_id)
            for binding in self.bindings
        )

    def is_admin_role(self, role_id: str) -> bool:
        rules = self.global_roles.get(role_id, {}).get("rules", [])
        return role_id == ADMIN or any(_allows_everything(rule) for rule in rules)

    def user_named(self, username: str) -> str | None:
        return next((user["id"] for user in self.users.values() if user.get("username") == username), None)

    def user(self, user_id: str) -> Subject:
        user = self.users.get(user_id, {})
        external = (one for one in user.get("principalIds", []) if not one.startswith("local://"))
        name = user.get("username") or user.get("name") or next(external, None)
        return Subject("user", user_id, name, user.get("enabled") is False)

    def principal(self, principal_id: str) -> Subject:
        kind = principal_id.partition("://")[0]
        if kind != "local" and not kind.endswith("_user"):
            return Subject("group", principal_id)
        user = self.user(self._owners.get(principal_id, ""))
        return Subject("userPrincipal", principal_id, None if user.name == principal_id else user.name, user.disabled)

    def _binding(self, scope: BindingScope, item: Item) -> Binding:
        return Binding(
            scope=scope,
            id=item["id"],
            name=item["id"].rpartition(":")[2],
            place_id=item.get(f"{scope}Id", ""),
            subject=self._subject(item),
            role_id=item.get("globalRoleId") or item.get("roleTemplateId", ""),
            labels=item.get("labels", {}),
            creator_id=item.get("creatorId") or None,
        )

    def _subject(self, binding: Item) -> Subject:
        """A controller adds the user to a binding that names only its principal, so the user comes first."""
        principal = binding.get("userPrincipalId")
        if user_id := binding.get("userId") or self._owners.get(principal):
            return self.user(user_id)
        if principal:
            return Subject("userPrincipal", principal)
        if group := binding.get("groupPrincipalId") or binding.get("groupId"):
            return Subject("group", group)
        if account := binding.get("serviceAccount"):
            return Subject("serviceAccount", account)
        return Subject("unknown", "no subject")


def first_labelled(items: Iterable[Item], label: str, value: str) -> Item | None:
    return next((item for item in items if item.get("labels", {}).get(label) == value), None)


def _allows_everything(rule: Item) -> bool:
    wildcards = all("*" in (rule.get(field) or []) for field in ("apiGroups", "resources", "verbs"))
    return wildcards and not rule.get("resourceNames")
