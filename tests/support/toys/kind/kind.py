from pulumi import ComponentResource, Output

from ranchstack.components.access import ClusterAccess, IngressPoint
from ranchstack.program.layers.cluster.kind import ClusterKind
from ranchstack.program.layers.cluster.outputs import INGRESS, MANAGEMENT
from ranchstack.program.outputs import OutputKey

KEY = OutputKey[str]("toyClusterKey", secret=True)


class ToyKind(ClusterKind):
    outputs = (KEY,)

    @property
    def aws_region(self):
        return self.cluster.region

    @property
    def network_restrictions(self):
        return ["cluster.region"] if self.cluster.region else []

    async def build(self, wiring, part):
        ComponentResource("ranchstack:index:ToyCluster", str(part))
        kubeconfig = Output.secret(wiring.environment.secrets["kubeconfig"])
        wiring.publish(MANAGEMENT, ClusterAccess(kubeconfig=kubeconfig, identifier="toy"))
        wiring.publish(INGRESS, IngressPoint())
        wiring.export(KEY, "kind-canary")


KIND = ToyKind
