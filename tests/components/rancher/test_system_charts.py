import asyncio

import pytest

from ranchstack.components.errors import NotReady
from ranchstack.components.rancher.system_charts import require_system_charts

ESTABLISHED = {"status": {"conditions": [{"type": "Established", "status": "True"}]}}


def deployment(features=""):
    container = {"env": [{"name": "CATTLE_FEATURES", "value": features}]}
    return {
        "metadata": {"namespace": "cattle-system", "name": "any", "generation": 1},
        "spec": {"replicas": 1, "selector": {"matchLabels": {}}, "template": {"spec": {"containers": [container]}}},
        "status": {"observedGeneration": 1, "replicas": 1, "updatedReplicas": 1, "readyReplicas": 1},
    }


class Cluster:
    def __init__(self, objects):
        self._objects = objects

    async def get(self, kind, namespace, name):
        return await self.get_global(kind, name)

    async def get_global(self, kind, name):
        if name not in self._objects:
            raise NotReady(f"{name} not found")
        return self._objects[name]

    async def find(self, kind, namespace, **selectors):
        return [{"metadata": {}, "status": {"conditions": [{"type": "Ready", "status": "True"}]}}]


def check(objects, features=""):
    asyncio.run(require_system_charts(Cluster({"rancher": deployment(features), **objects})))


def test_rancher_is_not_ready_before_its_webhook_and_cluster_api():
    with pytest.raises(NotReady, match="rancher-webhook not found"):
        check({"clusters.cluster.x-k8s.io": ESTABLISHED})
    webhook = {"rancher-webhook": deployment()}
    with pytest.raises(NotReady, match=r"clusters\.cluster\.x-k8s\.io not found"):
        check(webhook, "turtles=true,fleet=false")
    with pytest.raises(NotReady, match="not established"):
        check(webhook | {"clusters.cluster.x-k8s.io": {}})
    check(webhook | {"clusters.cluster.x-k8s.io": ESTABLISHED})


@pytest.mark.parametrize("features", ["turtles=false", "fleet=true,embedded-cluster-api=false"])
def test_cluster_api_is_not_awaited_when_a_feature_flag_turns_it_off(features):
    check({"rancher-webhook": deployment()}, features)
