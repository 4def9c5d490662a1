"""Creates the existing security groups that machine pools name."""

import asyncio
from contextlib import suppress

from ..assumptions import Assumptions
from ..documents import dig
from .gateway import AwsGateway


class PoolSecurityGroups:
    """Each is created once, so a test that deletes one finds it gone."""

    def __init__(self, aws: AwsGateway) -> None:
        self._aws = aws
        self._created: set[tuple[str, str, str]] = set()

    async def assume(self, assumed: Assumptions) -> None:
        clusters = assumed.settings.get("downstream")
        for cluster in clusters.values() if isinstance(clusters, dict) else ():
            region, vpc, names = (dig(cluster, "nodes", key) for key in ("region", "vpcId", "securityGroups"))
            for name in names if region and vpc and isinstance(names, list) else ():
                if (group := (str(region), str(vpc), str(name))) not in self._created:
                    self._created.add(group)
                    await asyncio.to_thread(self._create, *group)

    def _create(self, region: str, vpc: str, name: str) -> None:
        from botocore.exceptions import BotoCoreError, ClientError

        # moto puts a key that it did not issue, such as the nodes' generated one, in its default account.
        account = self._aws.region(Assumptions().aws_account, region)
        with suppress(BotoCoreError, ClientError):  # a malformed setting, which the program reports
            account.client("ec2").create_security_group(GroupName=name, Description=name, VpcId=vpc)
