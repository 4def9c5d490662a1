"""Simulates roles and their bindings."""

from ..documents import Document, random_name
from .collection import Caller, Collection, require
from .errors import RancherError

_CLUSTER_ROLES = (
    "backups-manage",
    "cluster-admin",
    "cluster-member",
    "cluster-owner",
    "clustercatalogs-manage",
    "clustercatalogs-view",
    "clusterroletemplatebindings-manage",
    "clusterroletemplatebindings-view",
    "nodes-manage",
    "nodes-view",
    "projects-create",
    "projects-view",
    "storage-manage",
)
_PROJECT_ROLES = ("admin", "edit", "project-member", "project-owner", "read-only", "view")
_USER, _GROUP = ("userId", "userPrincipalId"), ("groupId", "groupPrincipalId")


class RoleTemplates(Collection):
    schema = "roleTemplate"

    def __init__(self) -> None:
        super().__init__()
        for context, names in (("cluster", _CLUSTER_ROLES), ("project", _PROJECT_ROLES)):
            for name in names:
                self.add(name, {"name": name, "context": context, "builtin": True})


class Bindings(Collection):
    schema = "clusterRoleTemplateBinding"
    writes = ("POST", "PUT", "DELETE")

    def __init__(self, clusters: Collection, roles: Collection, users: Collection) -> None:
        super().__init__()
        self._clusters, self._roles, self._users = clusters, roles, users

    def create(self, body: Document, caller: Caller) -> Document:
        require(body, "clusterId", "roleTemplateId")
        cluster, role = self._clusters.get(body["clusterId"])["id"], self._roles.get(body["roleTemplateId"])
        if role["context"] != "cluster":
            raise RancherError(422, f"role {role['id']} has the context {role['context']}, not cluster")
        if any(map(body.get, _USER)) == any(map(body.get, _GROUP)):
            raise RancherError(422, "binding must target either a user or a group, and not both")
        if body.get("userId") and body["userId"] not in self._users.objects:
            raise RancherError(422, f'user "{body["userId"]}" not found')
        subject = {field: body[field] for field in (*_USER, *_GROUP) if body.get(field)}
        others = self.where(clusterId=cluster, roleTemplateId=role["id"])
        if any(other.get(field) == value for other in others for field, value in subject.items()):
            raise RancherError(409, "admission webhook denied the request: duplicate crtb not allowed")
        name = body.get("name") or f"crtb-{random_name()}"
        return self.add(f"{cluster}:{name}", {**body, "name": name})

    def bind_creator(self, cluster: Document) -> None:
        """Whoever creates a cluster owns it."""
        name, user = "creator-cluster-owner", cluster["creatorId"]
        fields = {"clusterId": cluster["id"], "name": name, "roleTemplateId": "cluster-owner", "userId": user}
        annotations = {"authz.management.cattle.io/creator-owner-binding": "true"}
        self.add(f"{cluster['id']}:{name}", {**fields, "annotations": annotations})


class GlobalRoles(Collection):
    schema = "globalRole"

    def __init__(self) -> None:
        super().__init__()
        for name in ("admin", "user", "user-base"):
            self.add(name, {"name": name, "builtin": True})


class GlobalBindings(Collection):
    schema = "globalRoleBinding"
    writes = ("POST", "PUT", "DELETE")

    def __init__(self, roles: Collection, users: Collection) -> None:
        super().__init__()
        self._roles, self._users = roles, users

    def create(self, body: Document, caller: Caller) -> Document:
        require(body, "globalRoleId", "userId")
        self._roles.get(body["globalRoleId"])
        self._users.get(body["userId"])
        name = body.get("name") or f"grb-{random_name()}"
        return self.add(name, {**body, "name": name})
