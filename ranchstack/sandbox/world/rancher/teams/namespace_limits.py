"""Decides a namespace's quota and container limits from its annotations and its project, as Rancher's controller does.

Each function edits the annotations that it is given. Since Rancher writes the project's defaults into them, a later
change to a default does not reach the namespace.
"""

import json

from ...documents import Document, timestamp
from . import quotas
from .quantities import Limit, excess, total

QUOTA, CONTAINER_LIMIT = "field.cattle.io/resourceQuota", "field.cattle.io/containerDefaultResourceLimit"
_STATUS, _VALIDATED = "cattle.io/status", "ResourceQuotaValidated"

Annotations = dict[str, str]


def next_quota(annotations: Annotations, project: Document | None, others: list[Annotations], present: Limit) -> Limit:
    """Return the quota to enforce, where `others` are the project's other namespaces.

    A first quota that does not fit gets 0 of what it exceeds. A change that does not fit is not applied.
    """
    default, requested = quotas.limit_of(project, quotas.NAMESPACE_QUOTA), requested_quota(annotations)
    wanted = {name: requested.get(name, quantity) for name, quantity in default.items()}
    if total([wanted]) == total([present]):
        return present
    if not wanted:
        annotations.pop(QUOTA, None)
        return {}
    annotations[QUOTA] = _compact({"limit": wanted})
    over = excess(total([wanted, *map(requested_quota, others)]), quotas.limit_of(project, quotas.QUOTA))
    problem = f"Resource quota [{quotas.describe(over)}] exceeds project limit" if over else ""
    set_condition(annotations, _VALIDATED, problem)
    return (present or wanted | dict.fromkeys(over, "0")) if over else wanted


def next_container_limit(annotations: Annotations, project: Document | None, present: Limit) -> Limit:
    own = quotas.known(json.loads(annotations.get(CONTAINER_LIMIT) or "null"))
    wanted = quotas.known((project or {}).get(quotas.CONTAINER_LIMIT, {}) | own)
    if total([wanted]) == total([present]):
        return present
    if wanted:
        annotations[CONTAINER_LIMIT] = _compact(wanted)
    else:
        annotations.pop(CONTAINER_LIMIT, None)
    return wanted


def requested_quota(annotations: Annotations) -> Limit:
    return quotas.known((json.loads(annotations.get(QUOTA) or "null") or {}).get("limit"))


def is_validated(annotations: Annotations) -> bool:
    return any((one["Type"], one["Status"]) == (_VALIDATED, "True") for one in _conditions(annotations))


def set_condition(annotations: Annotations, kind: str, problem: str = "") -> None:
    conditions = {one["Type"]: one for one in _conditions(annotations)}
    condition = {"Type": kind, "Status": str(not problem), "Message": problem}
    if not condition.items() <= conditions.get(kind, {}).items():
        conditions[kind] = {**condition, "LastUpdateTime": timestamp()}
        annotations[_STATUS] = _compact({"Conditions": list(conditions.values())})


def _conditions(annotations: Annotations) -> list[Document]:
    return list(json.loads(annotations.get(_STATUS) or "{}").get("Conditions") or [])


def _compact(value: Document) -> str:
    return json.dumps(value, separators=(",", ":"))
