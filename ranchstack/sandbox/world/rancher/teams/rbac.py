"""Translates project bindings into Kubernetes RBAC, so that the real API server decides what a member may do.

A member may read its projects' namespaces, and use its roles in them. Creating and editing namespaces is not granted:
in Rancher a webhook guards that, and none runs here.
"""

from ...documents import Document
from ...kubernetes.api import Kind
from .owned import Wanted
from .projects import members
from .roles import RoleTemplates

_GROUP = "rbac.authorization.k8s.io"
_CLUSTER_ROLES = Kind(f"{_GROUP}/v1", "ClusterRole", "clusterroles")
_ROLE_BINDINGS = Kind(f"{_GROUP}/v1", "RoleBinding", "rolebindings")
_READS_NAMESPACE = "project-namespaces-readonly"
_READ_RULE = {"apiGroups": [""], "resources": ["namespaces"], "verbs": ["get"]}


def grants(bindings: list[Document], roles: RoleTemplates, namespaces: list[Document]) -> Wanted:
    rules: dict[str, list[Document]] = {}
    subjects: dict[tuple[str, str, str], list[Document]] = {}
    for binding in bindings:
        lineage = roles.lineage(binding["roleTemplateId"]) | {_READS_NAMESPACE: {"rules": [_READ_RULE]}}
        for namespace in members(namespaces, binding["projectId"]):
            for name, role in lineage.items():
                if not role.get("external"):
                    rules[name] = role.get("rules") or []
                place = namespace["metadata"]["name"], namespace["metadata"]["uid"], name
                subjects.setdefault(place, []).append(_subject(binding))
    return [
        *((_CLUSTER_ROLES, {"metadata": {"name": name}, "rules": found}) for name, found in rules.items()),
        *((_ROLE_BINDINGS, _role_binding(*place, found)) for place, found in subjects.items()),
    ]


def _subject(binding: Document) -> Document:
    if binding.get("userId"):
        return {"kind": "User", "name": binding["userId"]}
    return {"kind": "Group", "name": binding.get("groupPrincipalId") or binding["groupId"]}


def _role_binding(namespace: str, uid: str, role: str, subjects: list[Document]) -> Document:
    """The uid makes it a new object in a namespace that was created again."""
    metadata = {"namespace": namespace, "name": f"rb-{role}-{uid[:5]}"}
    return {"metadata": metadata, "roleRef": {"kind": "ClusterRole", "name": role}, "subjects": subjects}
