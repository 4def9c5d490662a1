"""Connects one Rancher's users, roles, bindings and projects, and runs their controllers."""

from ...documents import Document
from ...kubernetes.cluster import Cluster
from ..clusters import LOCAL, ManagedClusters
from ..collection import Collection
from ..logins import provider_of
from ..tokens import Tokens
from ..users import Users
from . import rbac
from .bindings import ClusterBindings, GlobalBindings, ProjectBindings
from .namespaces import NamespaceController
from .owned import OwnedObjects
from .roles import RoleTemplates


class Teams:
    def __init__(self, clusters: ManagedClusters, users: Users, tokens: Tokens) -> None:
        self._clusters, self._users, self._tokens = clusters, users, tokens
        self.roles = RoleTemplates()
        self.global_bindings = GlobalBindings(self.roles.global_roles, users)
        self.cluster_bindings = ClusterBindings(clusters, self.roles, users)
        self.project_bindings = ProjectBindings(clusters.projects, self.roles, users)
        self._bindings: list[Collection] = [self.global_bindings, self.cluster_bindings, self.project_bindings]
        self.collections: list[Collection] = [self.roles, self.roles.global_roles, *self._bindings]
        clusters.watchers.append(self.cluster_bindings.bind_creator)
        clusters.projects.watchers.append(self.project_bindings.bind_creator)
        self._controllers: dict[Cluster, tuple[NamespaceController, OwnedObjects]] = {}

    def is_admin(self, user_id: str) -> bool:
        return bool(self.global_bindings.where(userId=user_id, globalRoleId="admin"))

    def has_cluster_role(self, user_id: str, cluster_id: str) -> bool:
        """A global role's `inheritedClusterRoles` apply in every cluster but Rancher's own."""
        if self.is_admin(user_id) or self.cluster_bindings.where(userId=user_id, clusterId=cluster_id):
            return True
        held = [self.roles.global_roles.get(one["globalRoleId"]) for one in self.global_bindings.where(userId=user_id)]
        return cluster_id != LOCAL and any(role.get("inheritedClusterRoles") for role in held)

    def is_project_member(self, user_id: str, cluster_id: str) -> bool:
        return any(binding.get("userId") == user_id for binding in self._project_bindings_in(cluster_id))

    async def follow_write(self) -> None:
        """Do what Rancher's controllers do after a client has changed something."""
        await self._users.logins.providers.clean_up(self._delete_accounts)
        owners: dict[str, Collection] = {
            "userId": self._users,
            "globalRoleId": self.roles.global_roles,
            "clusterId": self._clusters,
            "projectId": self._clusters.projects,
        }
        for bindings in self._bindings:
            for binding in bindings.where():
                if any(binding.get(field) and binding[field] not in owner.objects for field, owner in owners.items()):
                    del bindings.objects[binding["id"]]
        for cluster in self._controlled():
            cluster.mirror.changed.set()

    async def reconcile(self, cluster: Cluster) -> None:
        if not (cluster_id := self._controlled().get(cluster)):
            return
        if cluster not in self._controllers:
            controller = NamespaceController(cluster, cluster_id, self._clusters.projects)
            self._controllers[cluster] = controller, OwnedObjects(cluster.api)
        namespaces, granted = self._controllers[cluster]
        await namespaces.reconcile()
        await granted.apply(rbac.grants(self._project_bindings_in(cluster_id), self.roles, namespaces.active()))

    def _controlled(self) -> dict[Cluster, str]:
        """Return the clusters whose API servers run, with their ids. Rancher's own counts once it has a project."""
        return {
            cluster: cluster_id
            for cluster_id in self._clusters.objects
            if (cluster := self._clusters.running(cluster_id))
            and (cluster_id != LOCAL or LOCAL in self._clusters.projects.created_in)
        }

    def _project_bindings_in(self, cluster_id: str) -> list[Document]:
        return [one for one in self.project_bindings.where() if one["projectId"].startswith(f"{cluster_id}:")]

    async def _delete_accounts(self, provider: str) -> None:
        for bindings in self._bindings:
            for binding in bindings.where():
                if provider_of(binding.get("userPrincipalId") or binding.get("groupPrincipalId") or "") == provider:
                    del bindings.objects[binding["id"]]
        await self._users.delete_from(provider)
        for token in self._tokens.where(authProvider=provider):
            await self._tokens.delete(token)
