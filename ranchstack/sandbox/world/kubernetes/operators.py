"""Lists the stand-ins for the controllers that charts install."""

from ..aws.gateway import AwsGateway
from ..aws.hosted_zones import HostedZones
from ..certificates import PUBLIC_AUTHORITY, Authority
from ..scenario import Scenario
from .cert_manager import CertManager
from .clusters import Reconciler
from .dns_challenges import DnsChallenges
from .flux import Flux


def operators(scenario: Scenario, aws: AwsGateway, zones: HostedZones) -> list[Reconciler]:
    return [
        Flux(scenario).reconcile,
        CertManager(Authority(PUBLIC_AUTHORITY), DnsChallenges(aws, zones)).reconcile,
    ]
