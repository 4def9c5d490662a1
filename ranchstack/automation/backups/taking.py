"""Takes snapshots on demand."""

from ranchstack import probes
from ranchstack.probes.backup_types import Ec2Servers, Failed
from ranchstack.program.config.settings import EnvironmentSettings
from ranchstack.program.layers.cluster import cluster_kind
from ranchstack.program.outputs import Outputs

from ..pulumi_cli.engine import Engine
from .inventory import Snapshot

DEFAULT_TIMEOUT_SECONDS = 900


def servers_of(settings: EnvironmentSettings) -> Ec2Servers | None:
    kind = cluster_kind(settings)
    region = kind.ec2_servers_region if kind else None
    return Ec2Servers(region, settings.aws.assume_role_arn) if region else None


def take_snapshots(
    engine: Engine, servers: Ec2Servers | None, outputs: Outputs, sources: list[str], timeout_seconds: float
) -> dict[str, Snapshot | Failed]:
    """Return each backup source's new snapshot, or why there is none. The timeout is for each source."""
    results = engine.probe(probes.on_demand.take, outputs, sources, timeout_seconds, servers)
    return {
        source: Failed(result.reason.rstrip(".")) if isinstance(result, Failed) else Snapshot.of(result)
        for source, result in results.items()
    }
