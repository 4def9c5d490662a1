"""Defines the union of the management cluster's kinds."""

from typing import Annotated

from pydantic import Field

from .aks.settings import AksSettings
from .existing import ExistingClusterSettings
from .rke2.settings import Rke2AwsSettings

ClusterSettings = Annotated[AksSettings | Rke2AwsSettings | ExistingClusterSettings, Field(discriminator="kind")]
