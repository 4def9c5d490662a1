"""Creates Rancher's record in a Route53 zone, and the permissions for ACME challenges."""

import re
from dataclasses import dataclass

import pulumi_aws as aws
from pulumi import ComponentResource, Input, Output, Resource, ResourceOptions

from ..access import NodeRole
from ..aws import allow, document, partition
from ..naming import physical_name
from ..outputs import after
from .acme.access import AwsKeys
from .settings import DnsSettings

_POLICY = "rancher-acme-challenges"


def record_type(address: str) -> str:
    if ":" in address:
        return "AAAA"
    return "CNAME" if re.search(r"\.[a-z]", address, re.IGNORECASE) else "A"


def challenge_policy(hostname: str, dns: DnsSettings) -> str:
    """Return a policy for the challenge's TXT record only, so that a stolen key cannot redirect any name."""
    prefix = f"arn:{partition(dns.region)}:route53:::"
    zone = f"{prefix}hostedzone/{dns.zone_id}"
    only_the_challenge = {
        "route53:ChangeResourceRecordSetsNormalizedRecordNames": [f"_acme-challenge.{hostname}"],
        "route53:ChangeResourceRecordSetsRecordTypes": ["TXT"],
    }
    return document(
        allow(["route53:GetChange"], f"{prefix}change/*"),
        allow(["route53:ListResourceRecordSets"], zone),
        allow(["route53:ChangeResourceRecordSets"], zone)
        | {"Condition": {"ForAllValues:StringEquals": only_the_challenge}},
    )


@dataclass(frozen=True, kw_only=True)
class RancherZoneArgs:
    settings: DnsSettings
    hostname: str


class RancherZone(ComponentResource):
    """Rancher's resources in an existing Route53 zone. Call each method that you need once."""

    def __init__(self, name: str, args: RancherZoneArgs, opts: ResourceOptions | None = None) -> None:
        super().__init__("ranchstack:index:RancherZone", name, None, opts)
        self._logical, self._args = name, args
        self._policy = challenge_policy(args.hostname, args.settings)
        self.register_outputs({})

    def record(self, address: Input[str]) -> Resource:
        """Point the host name at an IP address, or at a load balancer's name."""
        settings, target = self._args.settings, Output.from_input(address)
        return aws.route53.Record(
            f"{self._logical}.record",
            zone_id=settings.zone_id,
            name=self._args.hostname,
            type=target.apply(record_type),
            records=[target],
            ttl=settings.ttl_seconds,
            allow_overwrite=settings.overwrite,
            opts=ResourceOptions(parent=self),
        )

    def challenge_user(self, name_prefix: str) -> AwsKeys:
        """Create an IAM user that can answer the host's ACME challenges."""
        name, child = self._logical, ResourceOptions(parent=self)
        user = aws.iam.User(f"{name}.user", name=physical_name(name_prefix, "acme", limit=64), opts=child)
        policy = aws.iam.UserPolicy(f"{name}.policy", name=_POLICY, user=user.name, policy=self._policy, opts=child)
        key = aws.iam.AccessKey(f"{name}.key", user=user.name, opts=child)
        return AwsKeys(access_key=after(key.id, policy), secret_key=Output.secret(key.secret))

    def allow_challenges(self, role: NodeRole) -> Resource:
        """Let the nodes' role answer the host's ACME challenges."""
        return aws.iam.RolePolicy(
            f"{self._logical}.role-policy",
            name=_POLICY,
            role=role.name,
            policy=self._policy,
            opts=ResourceOptions(parent=self),
        )
