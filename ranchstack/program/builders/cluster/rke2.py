from ranchstack.components.backups.settings import SnapshotSchedule
from ranchstack.components.cluster.rke2.cluster import Rke2AwsCluster, Rke2AwsClusterArgs
from ranchstack.components.cluster.rke2.settings import Rke2AwsSettings

from ... import renewals
from ...layers import Part
from ...published import INGRESS, MANAGEMENT, NODE_ROLE, SNAPSHOTS
from ...settings import LOCAL
from ...wiring import Wiring
from ..accounts import on_aws
from ..token_stores import keep
from .inside import add_service_accounts


async def build(wiring: Wiring, part: Part, rke2: Rke2AwsSettings) -> None:
    settings = wiring.environment.settings
    version = settings.versions.kubernetes
    assert version
    cluster = Rke2AwsCluster(
        str(part),
        Rke2AwsClusterArgs(
            settings=rke2,
            name_prefix=wiring.environment.name_prefix,
            kubernetes_version=version,
            snapshots=await wiring.read(SNAPSHOTS, LOCAL) if settings.backups else None,
            schedule=settings.backups or SnapshotSchedule(),
            disposable=settings.disposable,
            previous_server_ids=wiring.previous.values.get("serverIds", ()),
        ),
        on_aws(settings, part, rke2.region),
    )
    wiring.export("clusterName", cluster.name)
    wiring.export("keysParameter", cluster.keys_parameter)
    # The servers take the plan even if this run then fails.
    wiring.export("plannedKubernetesVersion", version)
    if settings.disposable:  # destroy removes that parameter, with its KMS key
        keep(wiring, part, f"{part}.server-token", cluster.server_token)
    access = await cluster.access()
    wiring.export("kubernetesVersion", version)
    wiring.export("serverCount", rke2.servers.count)
    wiring.export("serverIds", cluster.server_ids)
    wiring.publish(MANAGEMENT, access)
    renewals.record(wiring, part, cluster.renewals)
    wiring.publish(INGRESS, cluster.ingress)
    wiring.publish(NODE_ROLE, cluster.node_role)
    add_service_accounts(wiring, part, rke2, access)
