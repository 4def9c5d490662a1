"""Turns the RKE2 servers in moto into real API servers, and answers for their load balancers."""

import asyncio
import logging
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from aiohttp import web

from ..documents import dig
from ..front_door import Finder, Handler, Site, Unreachable, host_of
from ..kubernetes.cluster import Cluster
from ..kubernetes.clusters import Clusters
from ..kubernetes.control_plane import Trust
from ..scenario import Scenario
from . import rke2_inside
from .gateway import AwsGateway, Region
from .given import make_given
from .network import Network
from .rke2_boot import Server

_log = logging.getLogger(__name__)
_API, _HTTPS = 6443, 443
_SERVICES = ("ec2.", "elasticloadbalancing.", "iam.", "ssm.")
_BURST_SECONDS = 1.5


@dataclass
class _Fleet:
    """The servers that share one set of keys."""

    cluster: Cluster
    trust: Trust
    network: Network
    members: list[Server]

    def hosts_at(self, port: int) -> list[str]:
        ids = {member.id for member in self.members}
        return [host for host in self.network.hosts if ids.intersection(self.network.served_by(host, port))]


@dataclass
class _Survey:
    """What is known of one account's region."""

    region: Region
    servers: dict[str, Server | None] = field(default_factory=dict)
    network: Network | None = None
    fleets: dict[str, _Fleet] = field(default_factory=dict)

    def look(self) -> None:
        """Blocks, so it runs in a thread."""
        ec2 = self.region.client("ec2")
        answer = ec2.describe_instances(Filters=[{"Name": "instance-state-name", "Values": ["running"]}])
        instances = {one["InstanceId"]: one for found in answer["Reservations"] for one in found["Instances"]}
        self.servers = {
            name: self.servers[name] if name in self.servers else Server.of(self.region, instance)
            for name, instance in instances.items()
        }
        if not any(self.servers.values()):
            return
        self.network = Network(ec2, self.region.client("elbv2"), list(instances.values()))
        for server in filter(None, self.servers.values()):
            server.instance = instances[server.id]
            server.follow_plan(self.network)


class Rke2Clusters:
    def __init__(
        self, aws: AwsGateway, clusters: Clusters, scenario: Scenario, ingress: Finder, onward: Handler
    ) -> None:
        """`onward` takes requests the rest of the way to moto."""
        self._onward = onward
        self._aws, self._clusters, self._scenario, self._ingress = aws, clusters, scenario, ingress
        self._surveys: dict[tuple[str, str], _Survey] = {}
        self._given: dict[str, asyncio.Task[None]] = {}
        self._changed = asyncio.Event()
        self._watch: asyncio.Task[None] | None = None

    async def handle(self, request: web.BaseRequest) -> web.StreamResponse:
        """Pass a request on to moto, and look at what it may have changed."""
        if not host_of(request).startswith(_SERVICES):
            return await self._onward(request)
        await self._play_along()
        try:
            return await self._onward(request)
        finally:
            self.reconsider()

    def reconsider(self) -> None:
        if self._surveys:
            self._watch = self._watch or asyncio.create_task(self._follow())
            self._changed.set()

    def find_api(self, host: str, port: int) -> int | None:
        """The loopback port of the API server behind a load balancer."""
        if not self._is_balancer(host):
            return None
        for fleet in self._fleets():
            answers = port == _API and host in fleet.hosts_at(_API) and fleet.cluster.is_up
            if answers and self._scenario.api_answers(host):
                return urlsplit(fleet.cluster.api.access.server).port
        raise Unreachable

    def find_ingress(self, host: str) -> Site | None:
        if not self._is_balancer(host):
            return None
        for fleet in self._fleets():
            if host in fleet.hosts_at(_HTTPS) and (address := rke2_inside.ingress_address(fleet.cluster)):
                return self._ingress(address)
        raise Unreachable

    async def reconcile(self, cluster: Cluster) -> None:
        for fleet in self._fleets():
            if fleet.cluster is cluster and (plan := fleet.members[0].plan):
                await rke2_inside.register_nodes(cluster, list(fleet.members))
                chosen = plan.config["ingress-controller"]
                await rke2_inside.run_ingress(cluster, chosen, reachable=bool(fleet.hosts_at(_HTTPS)))

    def member(self, instance_id: str) -> tuple[Server, Cluster] | None:
        found = ((server, fleet.cluster) for fleet in self._fleets() for server in fleet.members)
        return next((pair for pair in found if pair[0].id == instance_id), None)

    def _fleets(self) -> list[_Fleet]:
        return [fleet for survey in self._surveys.values() for fleet in survey.fleets.values()]

    def _is_balancer(self, host: str) -> bool:
        return host.endswith(".elb.amazonaws.com")

    async def _play_along(self) -> None:
        for assumed in list(self._scenario.environments.values()):
            cluster = assumed.settings.get("cluster")
            if not isinstance(cluster, dict) or cluster.get("kind") != "rke2" or not cluster.get("region"):
                continue
            place = assumed.aws_account, str(cluster["region"])
            region = self._surveys.setdefault(place, _Survey(self._aws.region(*place))).region
            given = repr((place, cluster.get("network"), dig(cluster, "servers", "ami")))
            if given not in self._given:
                self._given[given] = asyncio.create_task(asyncio.to_thread(make_given, region, cluster))
            await asyncio.shield(self._given[given])

    async def _follow(self) -> None:
        while await self._changed.wait():
            await asyncio.sleep(_BURST_SECONDS)
            self._changed.clear()
            for survey in list(self._surveys.values()):
                try:
                    await asyncio.to_thread(survey.look)
                    await self._act_on(survey)
                except Exception:  # most often something that was deleted between two questions
                    _log.exception("The RKE2 stand-in will look again.")
                    self._changed.set()

    async def _act_on(self, survey: _Survey) -> None:
        servers = list(filter(None, survey.servers.values()))
        for keys, fleet in list(survey.fleets.items()):
            members = [member for member in fleet.members if member in servers]
            if members:
                fleet.members = members
            else:  # etcd went with the last disk
                await self._clusters.delete(survey.fleets.pop(keys).cluster)
        if (network := survey.network) is None:
            return
        for server in servers:
            if server.founds and server.plan and server.keys_parameter not in survey.fleets:
                name, trust = server.keys_parameter.split("/")[-3], _trust(server)
                cluster = self._clusters.launch(name, trust=trust)
                survey.fleets[server.keys_parameter] = _Fleet(cluster, trust, network, [server])
        for keys, fleet in survey.fleets.items():
            fleet.network = network
            for server in servers:
                if (
                    server.keys_parameter == keys
                    and server not in fleet.members
                    and server.can_join(network, fleet.members)
                ):
                    fleet.members.append(server)
            if (trust := _trust(fleet.members[0])) != fleet.trust:
                fleet.trust = trust
                self._clusters.reissue(fleet.cluster, trust)
            fleet.cluster.mirror.changed.set()


def _trust(server: Server) -> Trust:
    assert server.keys and server.plan
    files = server.keys["files"]
    return Trust(
        server_ca=files["server-ca.crt"],
        server_ca_key=files["server-ca.key"],
        client_ca=files["client-ca.crt"],
        hosts=tuple(server.plan.config.get("tls-san", [])),
    )
