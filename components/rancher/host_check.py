"""Checks that Rancher's host serves our certificate and, if not, whether only DNS is missing."""

from dataclasses import dataclass

from cryptography.hazmat.primitives.serialization import Encoding

from ..errors import NotReady, Waiting
from . import https, pem

# One miss may be a dropped connection, or two ingress pods that disagree for a moment.
_MISSES_BEFORE_ASKING = 3


class DnsPending(Waiting):
    def __init__(self, hostname: str, address: str, seen: str) -> None:
        self.address = address
        super().__init__(
            "dns",
            f"Rancher runs and answers at {address}, but not under its name ({seen}). "
            f"Point the DNS name {hostname} at {address} (the output ingressAddress), then run `up` again.",
        )


@dataclass
class HostCheck:
    hostname: str
    chain: str
    ca: str
    has_record: bool = False
    """Whether the program created the DNS record. If so, the check waits for it instead of asking a person."""
    _misses: int = 0

    async def require_answer(self, address: str) -> None:
        try:
            await self._require_rancher()
        except https.Unreached as by_name:
            if not address:
                raise NotReady(f"{by_name}; and no ingress controller has given Rancher's Ingress an address") from None
            await self._require_rancher(address)
            if self.has_record:
                raise NotReady(
                    f"Rancher answers at {address}, but its DNS record has not reached this machine ({by_name}). "
                    "If this lasts, check that the zone is delegated to Route53"
                ) from None
            self._misses += 1
            if self._misses < _MISSES_BEFORE_ASKING:
                raise
            raise DnsPending(self.hostname, address, str(by_name)) from None

    async def require_ca(self) -> None:
        """Require that `/cacerts` matches our CA exactly, because agents verify a digest of that text."""
        reply = await https.get(self.hostname, "/cacerts", ca=self.ca)
        if reply.status != 200:
            raise NotReady(f"/cacerts answers with status {reply.status}")
        if reply.text.strip() != self.ca.strip():
            served = "another CA" if reply.text.strip() else "nothing"
            raise NotReady(f"/cacerts serves {served}, so no cluster could join")

    async def _require_rancher(self, address: str = "") -> None:
        reply = await https.get(self.hostname, "/ping", ca=self.ca, address=address)
        place = address or self.hostname
        if reply.leaf != pem.read_certificates(self.chain)[0].public_bytes(Encoding.DER):
            raise https.Unreached(f"{place} serves another certificate for {self.hostname} than ours")
        if (reply.status, reply.text.strip()) != (200, "pong"):
            raise NotReady(f"{place} answers /ping with status {reply.status} and no pong")
