"""Defines the settings of an existing management cluster."""

from typing import Annotated, Literal

from pydantic import Field

from ..effects import KIND, routine
from .common import CommonClusterSettings


class ExistingClusterSettings(CommonClusterSettings):
    """A cluster that already runs an ingress controller, reached through the secret `kubeconfig`."""

    kind: Annotated[Literal["existing"], KIND] = "existing"
    ingress_class: Annotated[str, routine("moves Rancher to that ingress controller")] = Field(
        default="", description="The ingress class for Rancher. The default is the cluster's default class."
    )
    ingress_address: Annotated[str, routine("moves Rancher's DNS record, if ranchstack manages it")] = Field(
        default="",
        description="The address that Rancher's DNS name must point at. The default is the address in the "
        "Ingress's status.",
    )
