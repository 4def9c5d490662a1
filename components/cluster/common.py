"""Defines the settings that every kind of management cluster shares."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from ..effects import REMOVED, ROUTINE, restarts, routine
from ..kube.chart import ChartSettings
from ..kube.values import lookup
from ..settings import DnsLabel, Seconds, Settings, shaped
from .ingress_controllers import CONTROLLERS

_REVOKES = routine("revokes the account's current token or permissions", covers=("cluster.access.{name}*",))


class IngressSettings(ChartSettings):
    """The ingress controller that ranchstack installs."""

    integers = tuple(path for controller in CONTROLLERS.values() for path in controller.integers)

    controller: Annotated[
        Literal["traefik", "ingress-nginx"],
        restarts(
            "replaces the ingress controller, and Rancher does not answer until its layer has run",
            covers=("cluster.ingress.*",),
        ),
    ] = Field(
        default="traefik",
        description="The ingress controller to install. It decides the chart, the ingress class and the health checks.",
    )
    replicas: Annotated[int, ROUTINE] = Field(default=2, ge=1, description="The number of controller pods.")
    ready_timeout_seconds: Annotated[Seconds, ROUTINE] = Field(
        default=600, description="How long `up` waits for the controller's pods and address."
    )

    @model_validator(mode="after")
    def _values_leave_the_wiring(self) -> Self:
        for path, needed in CONTROLLERS[self.controller].fixed.items():
            if lookup(self.values, path, needed) != needed:
                raise ValueError(
                    f"values.{path} would hide {self.controller} from Rancher and the readiness checks. Remove it."
                )
        return self


class ServiceAccountSettings(Settings):
    """An account for a pipeline, with a kubeconfig of its own."""

    role: Annotated[str, shaped(r"[^\s/%]+", "the name of a ClusterRole, such as view or edit"), _REVOKES] = Field(
        description="The ClusterRole that the account gets, such as view or edit."
    )
    only_in: Annotated[list[DnsLabel] | None, _REVOKES] = Field(
        default=None,
        min_length=1,
        description="The namespaces in which the role applies. By default it applies to the whole cluster.",
    )
    namespace: Annotated[DnsLabel, _REVOKES] = Field(
        default="ranchstack-access", description="The namespace of the account and its token."
    )
    token_serial: Annotated[int, _REVOKES] = Field(
        default=1, ge=1, description="Increase this to get a new token and revoke the old one."
    )


class CommonClusterSettings(Settings):
    """The settings that every kind of management cluster accepts."""

    service_accounts: Annotated[
        dict[DnsLabel, ServiceAccountSettings], routine("revokes the account", REMOVED, covers=("cluster.access*",))
    ] = Field(default_factory=dict, description="Service accounts for pipelines, by name.")
