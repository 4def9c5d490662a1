"""Reads a cluster's projects and namespaces from Rancher."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from ..rancher.api import RancherApi

Amounts = Mapping[str, str]

PROJECT_ID = "field.cattle.io/projectId"
QUOTA = "field.cattle.io/resourceQuota"
DEFAULT_LIMITS = "field.cattle.io/containerDefaultResourceLimit"
# Rancher's /v3 API puts it on a namespace that it creates, and deletes such a namespace with its project.
CREATOR = "field.cattle.io/creatorId"
OWNER = "ranchstack/owner"


@dataclass(frozen=True)
class LiveProject:
    name: str
    owner: str | None
    quota: Amounts
    used: Amounts
    has_default_limits: bool


@dataclass(frozen=True)
class LiveNamespace:
    project_id: str | None
    owner: str | None
    quota: Amounts
    goes_with_its_project: bool
    is_terminating: bool
    quota_refusal: str | None
    """Why Rancher has not granted its quota."""


@dataclass(frozen=True)
class Survey:
    projects: dict[str, LiveProject]
    """By id."""
    namespaces: dict[str, LiveNamespace]


async def survey(api: RancherApi, cluster_id: str) -> Survey:
    return Survey(await projects_of(api, cluster_id), await namespaces_of(api, cluster_id))


async def projects_of(api: RancherApi, cluster_id: str) -> dict[str, LiveProject]:
    found = await api.find("projects", clusterId=cluster_id)
    return {one["id"]: _project(one) for one in found if one.get("state") != "removing"}


async def namespaces_of(api: RancherApi, cluster_id: str) -> dict[str, LiveNamespace]:
    listed = await api.get(f"/k8s/clusters/{cluster_id}/api/v1/namespaces")
    return {one["metadata"]["name"]: _namespace(one["metadata"]) for one in listed["items"]}


def _project(shown: dict[str, Any]) -> LiveProject:
    quota, owner = shown.get("resourceQuota") or {}, (shown.get("annotations") or {}).get(OWNER)
    limits = _amounts(shown.get("containerDefaultResourceLimit"))
    return LiveProject(
        shown["name"], owner, _amounts(quota.get("limit")), _amounts(quota.get("usedLimit")), bool(limits)
    )


def _namespace(metadata: dict[str, Any]) -> LiveNamespace:
    annotations = metadata.get("annotations") or {}
    conditions = _decoded(annotations.get("cattle.io/status")).get("Conditions")
    refusals = (
        one.get("Message") or "it exceeds the project's"
        for one in (conditions if isinstance(conditions, list) else ())
        if isinstance(one, dict) and (one.get("Type"), one.get("Status")) == ("ResourceQuotaValidated", "False")
    )
    return LiveNamespace(
        project_id=annotations.get(PROJECT_ID),
        owner=annotations.get(OWNER),
        quota=_amounts(_decoded(annotations.get(QUOTA)).get("limit")),
        goes_with_its_project=CREATOR in annotations,
        is_terminating="deletionTimestamp" in metadata,
        quota_refusal=next(refusals, None),
    )


def _decoded(annotation: str | None) -> dict[str, Any]:
    """A project's members can write anything here."""
    with suppress(ValueError, TypeError):
        return dict(json.loads(annotation or "{}"))
    return {}


def _amounts(limit: Any) -> Amounts:
    given = limit if isinstance(limit, dict) else {}
    return {key: value for key, value in given.items() if key != "type" and value and isinstance(value, str)}
