from ranchstack import components
from ranchstack.components.cluster.aks.ranges import fixed_ranges
from ranchstack.components.cluster.aks.settings import AksSettings

from ...guards.aks import ADDRESS_RANGES
from ...layers import Part
from ...published import INGRESS, MANAGEMENT
from ...wiring import Wiring
from ..accounts import for_aks
from .inside import add_service_accounts


async def build(wiring: Wiring, part: Part, aks: AksSettings) -> None:
    settings = wiring.environment.settings
    uses_traefik = aks.ingress.controller == "traefik"
    ingress_version = settings.versions.traefik if uses_traefik else settings.versions.ingress_nginx
    assert settings.versions.kubernetes and ingress_version
    cluster = components.AksCluster(
        str(part),
        components.AksClusterArgs(
            settings=aks,
            name_prefix=wiring.environment.name_prefix,
            kubernetes_version=settings.versions.kubernetes,
            disposable=settings.disposable,
        ),
        for_aks(settings, part, aks),
    )
    wiring.export("clusterName", cluster.name)
    # Through an output of the cluster, so that ranges which Azure never accepted are not recorded.
    wiring.export(ADDRESS_RANGES, cluster.name.apply(lambda _: fixed_ranges(aks.network)))
    wiring.export("kubernetesVersion", settings.versions.kubernetes)
    wiring.export("resourceGroup", cluster.resource_group)
    wiring.export("oidcIssuerUrl", cluster.oidc_issuer_url)
    wiring.export("kubeletObjectId", cluster.kubelet_object_id)
    wiring.publish(MANAGEMENT, cluster.access)
    await cluster.ready()
    add_service_accounts(wiring, part, aks, cluster.access)
    ingress = components.Ingress(
        f"{part}.ingress",
        components.IngressArgs(
            cluster=cluster.access,
            version=ingress_version,
            load_balancer=cluster.load_balancer,
            settings=aks.ingress,
            secret_values=wiring.environment.secret_values(aks.ingress.controller),
        ),
    )
    await ingress.ready()
    wiring.export("traefikVersion" if uses_traefik else "ingressNginxVersion", ingress_version)
    wiring.publish(INGRESS, ingress.point)
