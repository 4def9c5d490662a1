import asyncio

import pytest

from ranchstack.components import NotReady
from ranchstack.components.kube.reader import NotFound
from ranchstack.components.kube.workloads import RemovedByHand, require_rollout


def pod(name, ready, phase="Running"):
    return {
        "metadata": {"namespace": "ns", "name": name},
        "status": {"phase": phase, "conditions": [{"type": "Ready", "status": ready}]},
    }


class Cluster:
    def __init__(self, *pods, wanted=1, **status):
        self.pods, self.wanted = pods, wanted
        self.status = {"observedGeneration": 2, "replicas": 1, "updatedReplicas": 1, "readyReplicas": 1} | status

    async def get(self, *_):
        if self.wanted is None:
            raise NotFound("not found")
        spec = {"replicas": self.wanted, "selector": {"matchLabels": {"app": "rancher"}}}
        return {
            "metadata": {"namespace": "ns", "name": "rancher", "generation": 2},
            "spec": spec,
            "status": self.status,
        }

    async def find(self, *_, labels):
        return self.pods

    async def last_warning(self, _):
        return ""


def test_an_evicted_pod_does_not_block_a_finished_rollout():
    assert asyncio.run(require_rollout(Cluster(pod("a", "True"), pod("b", "False", "Failed")), "ns", "rancher")) is None


@pytest.mark.parametrize(
    ("cluster", "words"),
    [
        (Cluster(), "has no pod"),
        (Cluster(pod("a", "False")), "pod ns/a is not Ready: its readiness probe"),
        (Cluster(pod("old", "True"), observedGeneration=1), "has not begun"),
        (Cluster(pod("old", "True"), updatedReplicas=0), "0 of 1 pods are new"),
    ],
)
def test_running_or_old_pods_are_not_a_finished_rollout(cluster, words):
    with pytest.raises(NotReady, match=words):
        asyncio.run(require_rollout(cluster, "ns", "rancher"))


@pytest.mark.parametrize(("wanted", "words"), [(None, "is missing"), (0, "is scaled to 0")])
def test_a_run_does_not_wait_for_a_deployment_that_was_removed_or_stopped(wanted, words):
    with pytest.raises(RemovedByHand, match=f"ns/rancher {words}.*--refresh") as stop:
        asyncio.run(require_rollout(Cluster(wanted=wanted), "ns", "rancher"))
    assert not isinstance(stop.value, NotReady)
