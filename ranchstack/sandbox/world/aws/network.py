"""Works out what can reach what, from the routes, security groups and load balancers in one region."""

from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Network
from typing import Any

from ..documents import Document


@dataclass(frozen=True)
class Listener:
    balancer: Document
    targets: list[str]
    """These instances receive its requests, on the same port."""
    keeps_client_address: bool


class Network:
    def __init__(self, ec2: Any, elb: Any, instances: list[Document]) -> None:
        self._instances = {instance["InstanceId"]: instance for instance in instances}
        self._groups = {group["GroupId"]: group for group in ec2.describe_security_groups()["SecurityGroups"]}
        self._tables = ec2.describe_route_tables()["RouteTables"]
        self._nats = {nat["NatGatewayId"]: nat for nat in ec2.describe_nat_gateways()["NatGateways"]}
        self.hosts: set[str] = set()
        self.listeners: dict[tuple[str, int], Listener] = {}
        for balancer in elb.describe_load_balancers()["LoadBalancers"]:
            self.hosts.add(balancer["DNSName"])
            for listener in elb.describe_listeners(LoadBalancerArn=balancer["LoadBalancerArn"])["Listeners"]:
                if listener["Protocol"] == "TCP" and self._is_reachable(balancer):
                    self.listeners[balancer["DNSName"], listener["Port"]] = self._listener(elb, balancer, listener)

    def public_address(self, instance: Document) -> str | None:
        """Return the address of its NAT gateway, if it has a route to the internet."""
        nat = self._nats.get(self._default_route(instance["SubnetId"]).get("NatGatewayId"))
        if nat and nat["State"] == "available" and self._is_public(nat["SubnetId"]):
            return str(nat["NatGatewayAddresses"][0]["PublicIp"])
        return None

    def served_by(self, host: str, port: int) -> list[str]:
        """Return the instances that answer a client on the allow-list, as the sandbox assumes its user is."""
        listener = self.listeners.get((host, port))
        has_clients = listener and any(rule["IpRanges"] for rule in self._rules(_groups_of(listener.balancer), port))
        return listener.targets if listener and has_clients else []

    def reaches(self, instance: Document, host: str, port: int) -> list[str]:
        """Return the instances that answer `instance` through a load balancer."""
        listener = self.listeners.get((host, port))
        if listener is None:
            return []
        internal = listener.balancer.get("Scheme") == "internal"
        source = instance["PrivateIpAddress"] if internal else self.public_address(instance)
        if not source or not self._admits(_groups_of(listener.balancer), port, source, []):
            return []
        # A target that is its own client never receives the response.
        return [] if internal and listener.keeps_client_address else listener.targets

    def accepts(self, instance: Document, peer: Document, port: int) -> bool:
        return self._admits(_groups_of(instance), port, peer["PrivateIpAddress"], _groups_of(peer))

    def _listener(self, elb: Any, balancer: Document, listener: Document) -> Listener:
        group, port = listener["DefaultActions"][0]["TargetGroupArn"], listener["Port"]
        attributes = elb.describe_target_group_attributes(TargetGroupArn=group)["Attributes"]
        zones = {zone["ZoneName"] for zone in balancer["AvailabilityZones"]}
        targets = [
            instance["InstanceId"]
            for found in elb.describe_target_health(TargetGroupArn=group)["TargetHealthDescriptions"]
            if (instance := self._instances.get(found["Target"]["Id"]))
            and found["Target"].get("Port") == port
            and instance["Placement"]["AvailabilityZone"] in zones
            and self._admits(_groups_of(instance), port, None, _groups_of(balancer))
        ]
        return Listener(balancer, targets, {"Key": "preserve_client_ip.enabled", "Value": "false"} not in attributes)

    def _is_reachable(self, balancer: Document) -> bool:
        subnets = (zone["SubnetId"] for zone in balancer["AvailabilityZones"])
        return balancer.get("Scheme") == "internal" or all(map(self._is_public, subnets))

    def _is_public(self, subnet: str) -> bool:
        return str(self._default_route(subnet).get("GatewayId")).startswith("igw-")

    def _default_route(self, subnet: str) -> Document:
        routes = (
            route
            for table in self._tables
            if any(association.get("SubnetId") == subnet for association in table["Associations"])
            for route in table["Routes"]
        )
        return next((route for route in routes if route.get("DestinationCidrBlock") == "0.0.0.0/0"), {})

    def _rules(self, groups: list[str], port: int) -> list[Document]:
        return [
            rule
            for group in groups
            for rule in self._groups.get(group, {}).get("IpPermissions", [])
            if rule["IpProtocol"] == "-1"
            or (rule["IpProtocol"] == "tcp" and rule["FromPort"] <= port <= rule["ToPort"])
        ]

    def _admits(self, groups: list[str], port: int, address: str | None, senders: list[str]) -> bool:
        return any(
            any(pair["GroupId"] in senders for pair in rule["UserIdGroupPairs"])
            or (address and any(IPv4Address(address) in IPv4Network(one["CidrIp"]) for one in rule["IpRanges"]))
            for rule in self._rules(groups, port)
        )


def _groups_of(subject: Document) -> list[str]:
    """An instance lists its groups as records, and a load balancer as ids."""
    return [group if isinstance(group, str) else group["GroupId"] for group in subject.get("SecurityGroups", [])]
