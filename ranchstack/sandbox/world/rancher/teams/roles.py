"""Simulates role templates, which apply in a cluster or a project, and global roles."""

from ...documents import Document, random_name
from .. import norman
from ..collection import Caller, Collection, require
from ..errors import RancherError, denied
from . import builtin_roles

_FLAGS = ("administrative", "builtin", "clusterCreatorDefault", "external", "hidden", "locked", "projectCreatorDefault")
_OPEN_IN_BUILTIN = ("labels", "annotations", "clusterCreatorDefault", "projectCreatorDefault", "locked")


class RoleTemplates(Collection):
    schema = "roleTemplate"
    writes = ("POST", "PUT", "DELETE")

    def __init__(self) -> None:
        super().__init__()
        self.global_roles = GlobalRoles(self)
        for name, fields in builtin_roles.role_templates().items():
            self.add(name, {**dict.fromkeys(_FLAGS, False), **fields, **_builtin(self.schema)})

    def create(self, body: Document, caller: Caller) -> Document:
        require(body, "name")
        own = {"id": f"rt-{random_name()}", "builtin": False}
        role = {**dict.fromkeys(_FLAGS, False), **norman.stamped(body, caller), **own}
        self._admit(role)
        return self.add(role["id"], role)

    def update(self, stored: Document, body: Document) -> None:
        role = norman.merged(stored, body) | {"builtin": stored["builtin"]}
        changed = {field for field in role if (role[field] or None) != (stored.get(field) or None)}
        if stored["builtin"] and changed.difference(_OPEN_IN_BUILTIN):
            raise denied("updates to builtIn RoleTemplates are forbidden, except to their default and locked flags")
        self._admit(role)
        stored |= role

    async def delete(self, stored: Document) -> None:
        """The role's bindings stay, and grant nothing."""
        name = stored["id"]
        for heir in self.objects.values():
            if name in (heir.get("roleTemplateIds") or []):
                message = (
                    f"roletemplate [{name}] cannot be deleted because roletemplate [{heir['id']}] inherits from it"
                )
                raise RancherError(409, message)
        for heir in self.global_roles.objects.values():
            if name in (heir.get("inheritedClusterRoles") or []):
                raise denied(f'roletemplate "{name}" cannot be deleted because it is inherited by "{heir["id"]}"')
        await super().delete(stored)

    def lineage(self, *names: str) -> dict[str, Document]:
        """Return those of these roles that exist, and all that they inherit."""
        found: dict[str, Document] = {}
        pending = list(names)
        while pending:
            if (name := pending.pop()) in self.objects and name not in found:
                found[name] = self.objects[name]
                pending += found[name].get("roleTemplateIds") or []
        return found

    def _admit(self, role: Document) -> None:
        context, inherited = role.get("context") or "", role.get("roleTemplateIds") or []
        if context not in ("cluster", "project", ""):
            raise RancherError(422, f"context {context} is not a valid option")
        if role.get("administrative") and context != "cluster":
            raise RancherError(500, "Only cluster roles can be administrative")
        if role["projectCreatorDefault"] and context != "project":
            raise denied("RoleTemplate context must be project when projectCreatorDefault=true")
        for name in inherited:
            if name not in self.objects:
                raise RancherError(500, f'failed calling webhook: roletemplate "{name}" not found')
        if role["id"] in self.lineage(*inherited):
            raise denied(f"Circular Reference: a RoleTemplate already inherits RoleTemplate {role['id']}")
        _admit_rules(role)


class GlobalRoles(Collection):
    schema = "globalRole"
    writes = ("POST", "PUT", "DELETE")

    def __init__(self, templates: Collection) -> None:
        super().__init__()
        self._templates = templates
        for name, title in builtin_roles.GLOBAL_ROLES.items():
            self.add(name, {"name": title, "newUserDefault": name == "user", **_builtin(self.schema)})

    def create(self, body: Document, caller: Caller) -> Document:
        require(body, "name")
        role = {"newUserDefault": False, **norman.stamped(body, caller), "builtin": False}
        self._admit(role, [])
        return self.add(f"gr-{random_name()}", role)

    def update(self, stored: Document, body: Document) -> None:
        """Of a built-in role, Rancher silently drops every field but `newUserDefault`."""
        given = {field: value for field, value in body.items() if field == "newUserDefault" or not stored["builtin"]}
        role = norman.merged(stored, given) | {"builtin": stored["builtin"]}
        self._admit(role, stored.get("inheritedClusterRoles") or [])
        stored |= role

    async def delete(self, stored: Document) -> None:
        if stored["builtin"]:
            raise RancherError(403, "cannot delete builtin global roles")
        await super().delete(stored)

    def admit_inherited(self, names: list[str]) -> None:
        for name in names:
            template = self._templates.objects.get(name)
            if template is None:
                raise denied(f'inheritedClusterRoles: unable to find all roleTemplates: "{name}" not found')
            if template.get("context") != "cluster":
                raise denied(f"inheritedClusterRoles: unable to bind a roleTemplate with non-cluster context: {name}")
            if template["locked"]:
                raise denied(f"inheritedClusterRoles: unable to use locked roleTemplate {name}")

    def _admit(self, role: Document, inherited_before: list[str]) -> None:
        _admit_rules(role)
        self.admit_inherited([name for name in role.get("inheritedClusterRoles") or [] if name not in inherited_before])


def _builtin(schema: str) -> Document:
    labels = {"authz.management.cattle.io/bootstrapping": f"default-{schema.lower()}"}
    return {"builtin": True, "labels": labels, "annotations": {}, "creatorId": None}


def _admit_rules(role: Document) -> None:
    for rule in role.get("rules") or []:
        for field in ("verbs",) if rule.get("nonResourceURLs") else ("verbs", "apiGroups", "resources"):
            if not rule.get(field):
                raise denied(f"rules: {field}: Required value")
