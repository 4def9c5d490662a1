"""Changes that Rancher takes without a word, and that a running cluster does not survive."""

from collections.abc import Iterator, Mapping
from typing import Any

from ranchstack.components.downstream.support import rke1_refusal
from ranchstack.components.errors import Problem

from ..layers import Part, StackId
from ..published import DOWNSTREAM, DOWNSTREAM_KINDS, DOWNSTREAM_RANGES
from ..settings import EnvironmentSettings


def problems(settings: EnvironmentSettings, stack: StackId, deployed: Mapping[str, Any]) -> Iterator[Problem]:
    kinds, rancher = deployed.get(DOWNSTREAM_KINDS, {}), settings.versions.rancher
    upgrades_past_rke1 = settings.installed_rancher and rancher and rke1_refusal(rancher)
    if (
        upgrades_past_rke1
        and stack.holds(Part("rancher"))
        and (old := [name for name in kinds if kinds[name] == "rke1"])
    ):
        cure = "Take two steps: remove it and run `up`, then upgrade."
        yield Problem("versions.rancher", f"Rancher {rancher} cannot manage RKE1, which {old[0]} still is. {cure}")

    for name, cluster in settings.downstream.items():
        before = deployed.get(DOWNSTREAM_RANGES, {}).get(name)
        has_nodes = name in deployed.get(DOWNSTREAM.keys["kubeconfig"], {})
        if cluster.kind == "imported" or not has_nodes or not stack.holds(Part("downstream", name)):
            continue
        if before not in (None, [cluster.network.cluster_cidr, cluster.network.service_cidr]):
            cure = "Set them back, or make a new cluster under another name."
            yield Problem(f"downstream.{name}.network", f"its nodes use {' and '.join(before)} for good. {cure}")
