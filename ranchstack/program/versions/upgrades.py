"""Which upgrades of Rancher and Kubernetes the settings ask for. In a protected environment each needs a backup."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ranchstack.components.downstream.ec2 import driver_fields
from ranchstack.components.downstream.settings import ManagedSettings, Rke2Settings

from ..digests import digest
from ..published import DOWNSTREAM, MANAGEMENT, RANCHER
from ..settings import EnvironmentSettings
from .proven import PROVEN
from .sets import part_of, recorded, setting_of, wanted

ETCD_MACHINES = "downstreamEtcdMachines"


@dataclass(frozen=True)
class Upgrade:
    key: str
    """rancher, kubernetes or downstream.NAME."""
    before: str
    after: str

    def __str__(self) -> str:
        return f"{self.key} goes from {self.before} to {self.after}"

    def setting(self, settings: EnvironmentSettings) -> str:
        return setting_of(self.key, settings)

    @property
    def backed_up(self) -> str:
        """Given like a consent, it says that the backup was taken."""
        return f"backed-up:{self.key}"

    @property
    def waived(self) -> str:
        """The consent to go ahead with none."""
        return f"no-backup:{self.key}"

    def puts_data_at_risk(self, outputs: Mapping[str, Any]) -> bool:
        """What has never run holds nothing. `outputs` are with secrets."""
        if cluster := part_of(self.key).cluster:
            return cluster in outputs.get(DOWNSTREAM.keys["kubeconfig"], {})
        return (RANCHER.keys["token"] if self.key == "rancher" else MANAGEMENT.keys["kubeconfig"]) in outputs


@dataclass(frozen=True)
class MachineChange(Upgrade):
    """A change to the machines that hold a cluster's etcd. It risks the data as much as a new version does."""

    before: str = "what is deployed"
    after: str = "what the settings say"

    def __str__(self) -> str:
        return f"the etcd machines of {self.key} change"

    def setting(self, settings: EnvironmentSettings) -> str:
        return f"{self.key}.nodes"


def etcd_machines(cluster: ManagedSettings) -> dict[str, str]:
    """Return a digest of each etcd pool of an RKE2 cluster, by the pool's name in Rancher."""
    if not isinstance(cluster, Rke2Settings) or cluster.nodes.kind != "ec2":
        return {}
    return {pool.name: digest(pool.count, driver_fields(cluster.nodes, pool)) for pool in cluster.nodes.etcd_placements}


def upgrades(settings: EnvironmentSettings, outputs: Mapping[str, Any]) -> list[Upgrade]:
    """An upgrade that failed is one still: the outputs record its version, but not as proven."""
    ours = [f"downstream.{name}" for name in settings.downstream]
    ours += ["rancher"] * bool(settings.installed_rancher)
    ours += ["kubernetes"] * bool(settings.cluster and settings.cluster.kind != "existing")
    attempted, proven = recorded(outputs), outputs.get(PROVEN, {})
    found = []
    for key, version in wanted(settings).items():
        earlier = [one for one in [attempted.get(key), *proven.get(key, [])[-1:]] if one and is_later(version, one)]
        if key in ours and earlier:
            found.append(Upgrade(key, earlier[0], version))
    for name, cluster in settings.downstream.items():
        key, machines = f"downstream.{name}", etcd_machines(cluster)
        if outputs.get(ETCD_MACHINES, {}).get(name, machines) != machines and all(one.key != key for one in found):
            found.append(MachineChange(key))
    return found


def is_later(version: str, other: str) -> bool:
    """A new build of one release counts, as does a release after its candidates. AKS takes a minor alone."""
    pairs = list(zip(*(map(int, re.findall(r"\d+", one)) for one in (version, other)), strict=False))
    return [ours for ours, _ in pairs] > [theirs for _, theirs in pairs] or other.startswith(f"{version}-")
