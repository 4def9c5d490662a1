"""Simulates the bindings of users and groups to roles: in a cluster, in a project, and globally."""

import re
from typing import ClassVar

from ...documents import Document, random_name
from .. import norman
from ..collection import Caller, Collection, require
from ..errors import RancherError, denied
from ..logins import LOCAL_PROVIDER, provider_of
from ..users import Users
from .roles import GlobalRoles

_USER, _GROUP = ("userId", "userPrincipalId"), ("groupId", "groupPrincipalId")
_NO_SUBJECT = dict.fromkeys((*_USER, "groupPrincipalId"))


class _Bindings(Collection):
    writes = ("POST", "PUT", "DELETE")

    def update(self, stored: Document, body: Document) -> None:
        """Rancher ignores a new subject or role."""
        stored |= norman.merged(stored, {field: body.get(field) for field in ("labels", "annotations")})


class _TemplateBindings(_Bindings):
    context: ClassVar[str]
    prefix: ClassVar[str]

    def __init__(self, scopes: Collection, roles: Collection, users: Users) -> None:
        super().__init__()
        self._scopes, self._roles, self._users = scopes, roles, users
        self._scope_field = f"{self.context}Id"

    def create(self, body: Document, caller: Caller) -> Document:
        require(body, self._scope_field, "roleTemplateId")
        _admit_name(body)
        scope, role = self._scopes.get(body[self._scope_field])["id"], self._roles.objects.get(body["roleTemplateId"])
        if role is None:
            raise RancherError(500, f'Error getting role template: "{body["roleTemplateId"]}" not found')
        if role["locked"]:
            raise RancherError(422, "Role is locked and cannot be assigned")
        if role.get("context") != self.context:
            raise RancherError(
                422, f"Cannot reference context [{role.get('context', '')}] from [{self.context}] context"
            )
        if any(map(body.get, _USER)) == any(map(body.get, _GROUP)):
            raise RancherError(422, "binding must target either a user or a group, and not both")
        self._admit_user(body, caller)
        subject = {field: body[field] for field in (*_USER, *_GROUP) if body.get(field)}
        others = self.where(**{self._scope_field: scope}, roleTemplateId=role["id"])
        if any(other.get(field) == value for other in others for field, value in subject.items()):
            raise denied(f"duplicate {self.prefix} not allowed", 409)
        identity = "/".join([next(iter(subject.values())), role["id"], scope])
        name = body.get("name") or f"{self.prefix}-{norman.hashed_name(identity)}"
        return self._bind(scope, name, norman.stamped(body, caller))

    def bind_creator(self, created: Document) -> None:
        """Give the creator of a cluster or a project the roles that are its default."""
        annotations = {"authz.management.cattle.io/creator-owner-binding": "true"}
        for name, role in self._roles.objects.items():
            if role[f"{self.context}CreatorDefault"] and not role["locked"]:
                fields = {"roleTemplateId": name, "userId": created["creatorId"], "annotations": dict(annotations)}
                self._bind(created["id"], f"creator-{name}", fields)

    def _bind(self, scope: str, name: str, fields: Document) -> Document:
        """A controller fills in whichever of the user and its principal is missing, and may create the user."""
        if fields.get("userPrincipalId") and not fields.get("userId"):
            fields["userId"] = self._users.ensure(fields["userPrincipalId"])["id"]
        elif fields.get("userId") and not fields.get("userPrincipalId"):
            fields["userPrincipalId"] = f"local://{fields['userId']}"
        return self.add(
            f"{scope.replace(':', '-')}:{name}", {**_NO_SUBJECT, **fields, self._scope_field: scope, "name": name}
        )

    def _admit_user(self, body: Document, caller: Caller) -> None:
        # Rancher would accept an unknown user and grant nothing. Refusing shows the mistake at once.
        if body.get("userId") and body["userId"] not in self._users.objects:
            raise RancherError(422, f'user "{body["userId"]}" not found')
        # Rancher looks a user's principal up in the provider that the caller signed in with. It looks up no group.
        principal = body.get("userPrincipalId")
        if principal and provider_of(principal) not in (LOCAL_PROVIDER, caller.auth_provider):
            raise RancherError(500, f'users.management.cattle.io "{principal.partition("://")[2]}" not found')


class ClusterBindings(_TemplateBindings):
    schema, context, prefix = "clusterRoleTemplateBinding", "cluster", "crtb"


class ProjectBindings(_TemplateBindings):
    schema, context, prefix = "projectRoleTemplateBinding", "project", "prtb"

    async def delete(self, stored: Document) -> None:
        """Rancher would accept this and never finish, as its webhook fails without the role. Refusing shows it."""
        if stored["roleTemplateId"] not in self._roles.objects:
            raise RancherError(500, f"the binding cannot be removed: its role {stored['roleTemplateId']} was deleted")
        await super().delete(stored)


class GlobalBindings(_Bindings):
    """Unlike the others, these may be duplicates."""

    schema = "globalRoleBinding"

    def __init__(self, roles: GlobalRoles, users: Users) -> None:
        super().__init__()
        self._roles, self._users = roles, users
        [admin] = users.where(username="admin")
        name = f"globalrolebinding-{random_name()}"
        fields = {"name": name, "globalRoleId": "admin", "userId": admin["id"], "labels": dict(admin["labels"])}
        self.add(name, {**_NO_SUBJECT, **fields, "annotations": {}, "creatorId": None})

    def create(self, body: Document, caller: Caller) -> Document:
        require(body, "globalRoleId")
        _admit_name(body)
        if bool(body.get("userId")) == bool(body.get("groupPrincipalId")):
            raise RancherError(422, "must contain field [groupPrincipalId] OR field [userId]")
        self._roles.admit_inherited(self._roles.get(body["globalRoleId"]).get("inheritedClusterRoles") or [])
        if body.get("userId"):
            self._users.get(body["userId"])  # as in the other bindings, this is stricter than Rancher
        name = body.get("name") or f"grb-{random_name()}"
        return self.add(name, {**_NO_SUBJECT, **norman.stamped(body, caller), "name": name})


def _admit_name(body: Document) -> None:
    if body.get("name") and not re.fullmatch(r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?", body["name"]):
        raise RancherError(422, f"invalid value {body['name']}: the name must be a lowercase RFC 1123 label")
