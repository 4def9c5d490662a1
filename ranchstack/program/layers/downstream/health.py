"""Checks that Rancher calls each cluster active, and connects other layers' checks to the clusters."""

import asyncio
from functools import cached_property
from typing import Any

from ranchstack.components.downstream.inactivity import inactivity
from ranchstack.components.kube import reader
from ranchstack.components.rancher.api import TokenRefused
from ranchstack.program.health.checks import Check, ClusterCheck, LayerHealth
from ranchstack.program.health.symptoms import Subject, Symptom, Verdict
from ranchstack.program.layers.rancher.api import rancher_api
from ranchstack.program.layers.rancher.health import RancherHealth

from .outputs import CLUSTER_IDS, KUBECONFIGS

# One listing serves more than these. It is no gain for a few, on a Rancher that other environments share.
_MOST_ASKED_SINGLY = 8
# A cluster is updating whenever a node joins or a snapshot is taken, and upgrading while RKE1's workers take a change.
_BUSY = ("updating", "upgrading")
_SEE_RANCHER = "Its page in Rancher shows more."


class DownstreamHealth(LayerHealth):
    def checks(self, subject: Subject) -> list[Check]:
        return [self.if_rancher_is_up(self._activity(str(subject.part.cluster))), *super().checks(subject)]

    def in_cluster(self, name: str | None, check: ClusterCheck) -> Check:
        return self.if_rancher_is_up(self._connected(str(name), check))

    async def if_rancher_is_up(self, check: Check) -> Check:
        """Ask Rancher first, or each of many clusters would wait for its own timeout."""
        if not await self.other(RancherHealth).is_up():
            message = "it could not be checked, because Rancher does not answer"
            yield Symptom(Verdict.UNCHECKED, message, "Repair Rancher first.")
            return
        async for symptom in check:
            yield symptom

    async def _activity(self, name: str) -> Check:
        try:
            cluster = await self._cluster(CLUSTER_IDS.of(self.outputs)[name])
        except TokenRefused:
            yield self.other(RancherHealth).token_refused()
            return
        if cluster is None:
            yield Symptom(Verdict.DRIFTED, f"Rancher has no cluster {name}")
        elif reason := inactivity(cluster):
            is_updating = cluster.get("state") in _BUSY and cluster.get("transitioning") != "error"
            is_only_busy = is_updating and not inactivity(cluster | {"state": "active"})
            verdict = Verdict.INCONCLUSIVE if is_only_busy else Verdict.FAILING
            yield Symptom(verdict, f"cluster {name} {reason}", _SEE_RANCHER)
        elif cluster.get("rancherKubernetesEngineConfig"):  # RKE1 stays active whatever its workers do
            nodes = await rancher_api(self.outputs).find("nodes", clusterId=cluster["id"])
            if down := ", ".join(str(node.get("nodeName")) for node in nodes if node.get("state") == "unavailable"):
                yield Symptom(Verdict.INCONCLUSIVE, f"cluster {name} has nodes that are down: {down}", _SEE_RANCHER)

    async def _cluster(self, cluster_id: str) -> dict[str, Any] | None:
        if len(CLUSTER_IDS.of(self.outputs)) <= _MOST_ASKED_SINGLY:
            return await rancher_api(self.outputs).get_if_shown(f"/v3/clusters/{cluster_id}")
        return next((one for one in await asyncio.shield(self._listed) if one["id"] == cluster_id), None)

    @cached_property
    def _listed(self) -> asyncio.Task[list[dict[str, Any]]]:
        """All checks share it, so shield it from any one's timeout."""
        return asyncio.create_task(rancher_api(self.outputs).find("clusters"))

    async def _connected(self, name: str, check: ClusterCheck) -> Check:
        try:
            async with reader.connect(KUBECONFIGS.of(self.outputs)[name]) as cluster:
                async for symptom in check(cluster):
                    yield symptom
        except reader.KubeconfigRefused as error:
            yield Symptom(Verdict.FAILING, str(error), f"{self.up_command('--force')} renews it.")


HEALTH = DownstreamHealth
