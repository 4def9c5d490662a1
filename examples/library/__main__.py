"""Rancher on AKS with two downstream clusters, composed from ranchstack's components. See docs/library.md."""

import asyncio

import pulumi
import pulumi_azure as azure
import pulumi_kubernetes as k8s
import pulumi_rancher2 as rancher2
import pulumi_random as random
from pulumi import Output, ResourceOptions

from ranchstack.components import (
    AksCluster,
    AksClusterArgs,
    AksSettings,
    Ingress,
    IngressArgs,
    Rancher,
    RancherAccess,
    RancherArgs,
    RancherSettings,
    Rke2Cluster,
    Rke2ClusterArgs,
)

# The sandbox has these charts without being told. For others, name them under ranchstack:versions in the stack's file.
TRAEFIK, RANCHER = "39.0.9", "2.14.3"
KUBERNETES, RKE2 = "1.35", "v1.34.9+rke2r1"


async def main() -> None:
    config = pulumi.Config()
    location, hostname, names = (
        config.require("location"),
        config.require("hostname"),
        config.require_object("clusters"),
    )

    # The cluster's name is an Output, not known until `up`.
    suffix = random.RandomId("suffix", byte_length=3, opts=ResourceOptions(provider=random.Provider("own-random")))
    own_azure = azure.Provider(
        "own-azure",
        features={},
        # By default it registers dozens of resource providers in the subscription.
        resource_provider_registrations="none",
        resource_providers_to_registers=[
            f"Microsoft.{name}" for name in ("Compute", "ContainerService", "ManagedIdentity", "Network")
        ],
    )
    aks = AksCluster(
        "management",
        AksClusterArgs(
            settings=AksSettings(location=location),
            name_prefix=Output.concat("library-", suffix.hex),
            kubernetes_version=KUBERNETES,
            disposable=True,
        ),
        ResourceOptions(providers=[own_azure]),
    )
    pulumi.export("clusterName", aks.name)
    # Exported before the check that may stop for DNS, so that it can be read meanwhile.
    pulumi.export("ingressAddress", aks.load_balancer.address)

    on_aks = ResourceOptions(providers=[k8s.Provider("own-kubernetes", kubeconfig=aks.access.kubeconfig)])
    ingress = Ingress(
        "ingress", IngressArgs(cluster=aks.access, version=TRAEFIK, load_balancer=aks.load_balancer), on_aks
    )
    rancher = Rancher(
        "rancher",
        RancherArgs(
            settings=RancherSettings(hostname=hostname, replicas=1),
            version=RANCHER,
            cluster=aks.access,
            ingress=ingress.point,
        ),
        on_aks,
    )
    pulumi.export("rancherUrl", rancher.url)
    pulumi.export("adminPassword", rancher.admin_password)
    await ingress.ready()
    await downstream_clusters(names, await rancher.bootstrap())


async def downstream_clusters(names: list[str], rancher: RancherAccess) -> None:
    provider = rancher2.Provider(
        "own-rancher2", api_url=rancher.url, token_key=rancher.token, ca_certs=rancher.ca_certificate
    )
    clusters = {
        name: Rke2Cluster(
            name,
            Rke2ClusterArgs(
                cluster_name=name, kubernetes_version=RKE2, rancher=rancher, rancher_version=RANCHER, disposable=True
            ),
            ResourceOptions(providers=[provider]),
        )
        for name in names
    }
    pulumi.export("clusterIds", {name: cluster.cluster_id for name, cluster in clusters.items()})
    # One cluster that waits for its nodes must not cut the other's check short.
    outcomes = await asyncio.gather(*(cluster.activate() for cluster in clusters.values()), return_exceptions=True)
    pulumi.export("joinCommands", {name: Output.secret(cluster.join_command) for name, cluster in clusters.items()})
    for outcome in outcomes:
        if isinstance(outcome, BaseException):
            raise outcome


pulumi.run(main)
