from typing import Annotated, Literal

from pydantic import Field

from ..effects import KIND, routine
from .common import CommonClusterSettings


class ExistingClusterSettings(CommonClusterSettings):
    """A cluster that already runs an ingress controller, reached through the secret `kubeconfig`."""

    kind: Annotated[Literal["existing"], KIND] = "existing"
    ingress_class: Annotated[str, routine("moves Rancher to that ingress controller")] = Field(
        default="", description="Class of its ingress controller. By default the cluster's own."
    )
    ingress_address: Annotated[str, routine("moves Rancher's DNS record, if that is ours")] = Field(
        default="", description="Where DNS must point. By default what the Ingress reports."
    )
