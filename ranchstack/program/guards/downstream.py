"""An upgrade of Rancher that would strand the RKE1 clusters which still run."""

from collections.abc import Iterator, Mapping
from typing import Any

from ranchstack.components.downstream.support import rke1_refusal
from ranchstack.components.errors import Problem

from ..layers import Part, StackId
from ..published import DOWNSTREAM_KINDS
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
