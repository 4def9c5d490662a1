"""Defines resource quotas and containers' default limits, and adds them up."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, WithJsonSchema, model_validator

from ..effects import ROUTINE
from ..settings import Settings

Amounts = Mapping[str, str]
"""Kubernetes quantities, under Rancher's names for the resources."""

_NUMBER = r"\d{1,18}(\.\d{1,9})?"


def _quantity(pattern: str, wanted: str) -> BeforeValidator:
    def check(value: Any) -> str:
        if not re.fullmatch(pattern, text := str(value).strip(), re.ASCII):
            raise ValueError(f"{text!r} is not {wanted}.")
        return text

    return BeforeValidator(check)


_TEXT_OR_NUMBER = WithJsonSchema({"anyOf": [{"type": "string"}, {"type": "number"}]})
Cpu = Annotated[str, _quantity(rf"{_NUMBER}|\d{{1,18}}m", "a number of CPUs, such as 2, 0.5 or 500m"), _TEXT_OR_NUMBER]
Size = Annotated[
    str,
    # Kubernetes takes 512m too, as half a byte.
    _quantity(rf"\d{{1,18}}|{_NUMBER}([KMGTPE]i|[kMGTPE])", "a size, such as 512Mi or 16Gi"),
    _TEXT_OR_NUMBER,
]
Count = Annotated[str, _quantity(r"\d{1,18}", "a whole number"), _TEXT_OR_NUMBER]


class _Amounts(Settings):
    """The fields are in the order in which Rancher writes them back to a namespace."""

    @property
    def amounts(self) -> dict[str, str]:
        return self.model_dump(by_alias=True, exclude_none=True)

    @model_validator(mode="after")
    def _is_not_empty(self) -> Self:
        if not self.amounts:
            raise ValueError("limits nothing. Set a resource such as limitsMemory, or remove it.")
        return self


class Quota(_Amounts):
    """The most that a project or a namespace may use. A resource that is left out has no limit."""

    pods: Annotated[Count | None, ROUTINE] = Field(default=None, description="Pods.")
    services: Annotated[Count | None, ROUTINE] = Field(default=None, description="Services.")
    replication_controllers: Annotated[Count | None, ROUTINE] = Field(
        default=None, description="ReplicationControllers."
    )
    secrets: Annotated[Count | None, ROUTINE] = Field(default=None, description="Secrets.")
    config_maps: Annotated[Count | None, ROUTINE] = Field(default=None, description="ConfigMaps.")
    persistent_volume_claims: Annotated[Count | None, ROUTINE] = Field(
        default=None, description="PersistentVolumeClaims."
    )
    services_node_ports: Annotated[Count | None, ROUTINE] = Field(default=None, description="Node ports.")
    services_load_balancers: Annotated[Count | None, ROUTINE] = Field(
        default=None, description="Services of type LoadBalancer."
    )
    requests_cpu: Annotated[Cpu | None, ROUTINE] = Field(default=None, description="The sum of CPU requests.")
    requests_memory: Annotated[Size | None, ROUTINE] = Field(default=None, description="The sum of memory requests.")
    requests_storage: Annotated[Size | None, ROUTINE] = Field(default=None, description="The sum of claimed storage.")
    limits_cpu: Annotated[Cpu | None, ROUTINE] = Field(default=None, description="The sum of CPU limits.")
    limits_memory: Annotated[Size | None, ROUTINE] = Field(default=None, description="The sum of memory limits.")


class ContainerLimits(_Amounts):
    """The requests and limits of a container that sets none."""

    requests_cpu: Annotated[Cpu | None, ROUTINE] = Field(default=None, description="Its CPU request.")
    requests_memory: Annotated[Size | None, ROUTINE] = Field(default=None, description="Its memory request.")
    limits_cpu: Annotated[Cpu | None, ROUTINE] = Field(default=None, description="Its CPU limit.")
    limits_memory: Annotated[Size | None, ROUTINE] = Field(default=None, description="Its memory limit.")

    @model_validator(mode="after")
    def _requests_fit(self) -> Self:
        for resource in ("Cpu", "Memory"):
            request, limit = self.amounts.get(f"requests{resource}"), self.amounts.get(f"limits{resource}")
            if request and limit and _value(request) > _value(limit):
                raise ValueError(f"requests{resource} is above limits{resource}, which Rancher refuses. Lower it.")
        return self


def exceeded(limit: Amounts, shares: Iterable[Amounts]) -> list[str]:
    """Return the resources of which `shares` together take more than `limit` has."""
    taken: defaultdict[str, Decimal] = defaultdict(Decimal)
    for share in shares:
        for resource in limit.keys() & share.keys():
            taken[resource] += _value(share[resource])
    return [resource for resource, most in limit.items() if taken[resource] > _value(most)]


def _value(quantity: str) -> Decimal:
    from lightkube.utils.quantity import parse_quantity  # every command loads the settings, and few need this

    try:
        return parse_quantity(quantity) or Decimal()
    except ValueError:  # from a namespace's annotation, and Rancher grants it nothing
        return Decimal()
