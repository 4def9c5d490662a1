"""Holds the rules for a project's quota and container limits, and their names in Kubernetes."""

from collections.abc import Mapping

from ...documents import Document, dig
from ..errors import RancherError, denied
from .quantities import Limit, excess, parse, total

QUOTA, NAMESPACE_QUOTA = "resourceQuota", "namespaceDefaultResourceQuota"
CONTAINER_LIMIT = "containerDefaultResourceLimit"
# These are in the order in which Rancher writes them as JSON.
RESOURCES = {
    "pods": "pods",
    "services": "services",
    "replicationControllers": "replicationcontrollers",
    "secrets": "secrets",
    "configMaps": "configmaps",
    "persistentVolumeClaims": "persistentvolumeclaims",
    "servicesNodePorts": "services.nodeports",
    "servicesLoadBalancers": "services.loadbalancers",
    "requestsCpu": "requests.cpu",
    "requestsMemory": "requests.memory",
    "requestsStorage": "requests.storage",
    "limitsCpu": "limits.cpu",
    "limitsMemory": "limits.memory",
}


def known(limit: Document | None) -> Limit:
    """Return the resources that Rancher has a field for, in its order. It drops others without an error."""
    return {name: str(limit[name]) for name in RESOURCES if limit and limit.get(name)}


def limit_of(project: Document | None, field: str) -> Limit:
    return known(dig(project, field, "limit"))


def describe(limit: Mapping[str, str]) -> str:
    return ",".join(sorted(f"{RESOURCES[name]}={quantity}" for name, quantity in total([limit]).items()))


def admit(project: Document, used: Limit, namespaces: int) -> None:
    """Check a project that is being written, given what its `namespaces` use so far."""
    try:
        _admit_quota(project, used, namespaces)
    except ValueError as error:
        raise RancherError(500, str(error)) from None
    try:
        _admit_container_limit(known(project.get(CONTAINER_LIMIT)))
    except ValueError as error:
        raise denied(f"project.spec.{CONTAINER_LIMIT}: {error}") from None


def _admit_quota(project: Document, used: Limit, namespaces: int) -> None:
    if (QUOTA in project) != (NAMESPACE_QUOTA in project):
        raise RancherError(422, f"{QUOTA if NAMESPACE_QUOTA in project else NAMESPACE_QUOTA} is required")
    quota, default = limit_of(project, QUOTA), limit_of(project, NAMESPACE_QUOTA)
    if quota.keys() != default.keys():
        raise RancherError(422, f"{NAMESPACE_QUOTA} does not have all fields defined on a {QUOTA}")
    if over := excess(default, quota):
        raise RancherError(422, f"{NAMESPACE_QUOTA} exceeds {QUOTA} on fields: {describe(over)}")
    if over := excess(used, quota):
        raise RancherError(422, f"{QUOTA} is below the used limit on fields: {describe(over)}")
    added = {name: quantity for name, quantity in default.items() if name not in used}
    if over := excess(total([added] * namespaces), quota):
        message = f"exceeds project limit on fields {describe(over)} when applied to all namespaces in a project"
        raise RancherError(422, f"{NAMESPACE_QUOTA} {message}")


def _admit_container_limit(limit: Limit) -> None:
    amounts = {name: parse(quantity) for name, quantity in limit.items()}
    for request, most in (("requestsCpu", "limitsCpu"), ("requestsMemory", "limitsMemory")):
        if request in amounts and most in amounts and amounts[request] > amounts[most]:
            raise ValueError(f"requested {limit[request]} is greater than limit {limit[most]}")
