"""What the cluster layer would overwrite. The ingress has no footprint, as it goes only into a cluster of our own."""

from collections.abc import Iterator

from ranchstack.program.config.environment import Environment
from ranchstack.program.outputs import Outputs
from ranchstack.program.stacks import Part
from ranchstack.program.takeover.footprints import Footprint

from .outputs import ACCOUNT_KUBECONFIGS


def footprints(environment: Environment, part: Part, outputs: Outputs) -> Iterator[Footprint]:
    cluster = environment.settings.cluster
    for name, account in cluster.service_accounts.items() if cluster else ():
        yield Footprint(
            title="this service account",
            setting=f"cluster.serviceAccounts.{name}",
            resource=f"{part}.access.{name}",
            recorded=name in ACCOUNT_KUBECONFIGS.entries(outputs),
            namespace=account.namespace,
            name=name,
            accounts=(name,),
        )
