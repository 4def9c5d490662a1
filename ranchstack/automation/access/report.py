"""The result of `access`."""

from dataclasses import dataclass
from typing import Any, Literal

Scope = Literal["sign-in", "global", "cluster", "project"]
SubjectKind = Literal["user", "group", "userPrincipal", "serviceAccount", "provider", "newUsers", "unknown"]


@dataclass(frozen=True)
class Subject:
    kind: SubjectKind
    id: str
    name: str | None = None
    """A user's username, or else its display name, or else its principal."""
    disabled: bool = False

    def __str__(self) -> str:
        prefix = {"serviceAccount": "service account ", "provider": "provider "}.get(self.kind, "")
        text = f"{self.name} ({self.id})" if self.name else f"{prefix}{self.id}"
        return f"{text}, disabled" if self.disabled else text


@dataclass(frozen=True)
class Place:
    """A cluster or a project."""

    id: str
    name: str
    """Its key in the settings, or else the name that Rancher shows."""
    is_ours: bool

    def __str__(self) -> str:
        return self.name if self.is_ours or self.name == self.id else f"{self.name} ({self.id})"


@dataclass(frozen=True)
class Source:
    kind: Literal["setting", "ranchstack", "rancher", "unmanaged"]
    detail: str
    """The setting's path, or else an explanation."""


UNMANAGED = Source("unmanaged", "not in the settings")


@dataclass(frozen=True, kw_only=True)
class AccessGrant:
    """One subject's role in one place, or its permission to sign in."""

    scope: Scope
    subject: Subject
    role: str
    """A custom role's key in the settings, or else the role's id. For a provider it is the access mode."""
    source: Source
    role_id: str | None = None
    cluster: Place | None = None
    project: Place | None = None
    provider: str | None = None
    binding_id: str | None = None

    @property
    def managed(self) -> bool:
        return self.source.kind != "unmanaged"

    def to_json(self) -> dict[str, Any]:
        return {
            "scope": self.scope,
            "cluster": self.cluster and self.cluster.name,
            "project": self.project and self.project.name,
            "subject": self.subject.id,
            "role": self.role,
            "source": self.source.detail if self.source.kind == "setting" else self.source.kind,
            "managed": self.managed,
            "reason": None if self.source.kind == "setting" else self.source.detail,
            "subjectKind": self.subject.kind,
            "subjectName": self.subject.name,
            "disabled": self.subject.disabled,
            "provider": self.provider,
            "clusterId": self.cluster and self.cluster.id,
            "projectId": self.project and self.project.id,
            "roleId": self.role_id,
            "bindingId": self.binding_id,
        }


@dataclass(frozen=True)
class AccessReport:
    environment: str
    grants: list[AccessGrant]
    roles: dict[str, dict[str, dict[str, Any]]]
    """Each role in use, by scope and then by id. `admin` is both a global role and a project role."""
    not_covered: list[Place]
    """The other clusters of an existing Rancher."""

    @property
    def unmanaged(self) -> list[AccessGrant]:
        return [grant for grant in self.grants if not grant.managed]

    @property
    def ok(self) -> bool:
        return not self.unmanaged

    def to_json(self) -> dict[str, Any]:
        return {
            "environment": self.environment,
            "ok": self.ok,
            "grants": [grant.to_json() for grant in self.grants],
            "roles": self.roles,
            "notCovered": [{"cluster": cluster.name, "clusterId": cluster.id} for cluster in self.not_covered],
        }
