"""Publishes an existing cluster's kubeconfig and ingress."""

from pulumi import Output

from ranchstack.components import ClusterAccess, IngressPoint
from ranchstack.components.cluster.existing import ExistingClusterSettings
from ranchstack.program.stacks import Part
from ranchstack.program.wiring import Wiring

from ..outputs import INGRESS, MANAGEMENT
from ..service_accounts import add_service_accounts


async def build(wiring: Wiring, part: Part, existing: ExistingClusterSettings) -> None:
    access = ClusterAccess(kubeconfig=Output.secret(wiring.environment.secrets["kubeconfig"]), identifier="existing")
    wiring.publish(MANAGEMENT, access)
    wiring.publish(INGRESS, IngressPoint(class_name=existing.ingress_class, address=existing.ingress_address))
    add_service_accounts(wiring, part, existing, access)
