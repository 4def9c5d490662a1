"""Writes a supplied or generated certificate to the ingress's Secret."""

from pulumi import Output, Resource, ResourceOptions

from ..kube import resources
from ..kube.reader import Reader
from ..outputs import resolved
from .certificate import ServerCertificate
from .values import INGRESS_SECRET


class SuppliedSource:
    def __init__(
        self, name: str, certificate: ServerCertificate, namespace: Output[str], child: ResourceOptions
    ) -> None:
        self._chain = certificate.chain
        self.ca = certificate.ca
        served = {"tls.crt": certificate.chain, "tls.key": certificate.key}
        self.resources: list[Resource] = [
            resources.secret(
                name,
                INGRESS_SECRET,
                namespace,
                served,
                resources.retained_after_rancher(child),
                kind="kubernetes.io/tls",
            )
        ]

    async def chain(self, cluster: Reader) -> str:
        return await resolved(self._chain)
