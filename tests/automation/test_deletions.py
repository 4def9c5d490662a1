"""A cluster whose deletion Rancher blocks."""

import threading
from types import SimpleNamespace

import pytest
from pulumi.automation import EngineEvent

from ranchstack.automation import Observer, deletions
from ranchstack.automation.pulumi_cli.events import EventLog
from ranchstack.components.rancher.api import RancherApi
from ranchstack.probes.deletions import unblock
from ranchstack.program.stacks import StackId
from tests.support.in_process_rancher import URL, in_process_rancher

CLUSTERS, RECORDS = "/v1/provisioning.cattle.io.clusters", "/v1/rke.cattle.io.etcdsnapshots"
TYPE = "rancher2:index/clusterV2:ClusterV2"
URN = f"urn:pulumi:dev::ranchstack::ranchstack:index:Rke2Cluster${TYPE}::downstream.apps.cluster"


@pytest.fixture
def rancher(tmp_path, monkeypatch):
    """It has two clusters, and the record of a snapshot for each."""
    with in_process_rancher(tmp_path, monkeypatch) as rancher:
        [records] = [one for one in rancher.server.collections if one.path == RECORDS]
        for name in ("apps", "apps-eu"):
            metadata = {"namespace": "fleet-default", "name": name}
            rancher.send("POST", CLUSTERS, metadata=metadata, spec={"kubernetesVersion": "v1.34.9+rke2r1"})
            labels = {"rke.cattle.io/cluster-name": name}
            records.add(f"fleet-default/{name}", {"metadata": {**metadata, "labels": labels}})
        yield rancher


def names(rancher, collection):
    return [one["metadata"]["name"] for one in rancher.send("GET", collection).json()["data"]]


def event(kind, operation):
    metadata = {"op": operation, "urn": URN, "type": TYPE, "provider": ""}
    return EngineEvent.from_json({"sequence": 0, "timestamp": 0, kind: {"metadata": metadata}})


def test_a_cluster_that_is_not_being_deleted_keeps_its_records(rancher):
    assert rancher.probe(unblock, RancherApi.at(URL, rancher.token, rancher.ca), "apps") is None
    assert names(rancher, RECORDS) == ["apps", "apps-eu"]


@pytest.mark.parametrize("operation", ["delete", "delete-replaced"])
def test_a_deletion_is_freed_from_its_own_records_and_says_so(rancher, monkeypatch, operation):
    monkeypatch.setattr(deletions, "_INTERVAL_SECONDS", 0.01)
    inputs = {"apiUrl": URL, "tokenKey": rancher.token, "caCerts": rancher.ca}
    state = [{"urn": "provider", "inputs": inputs}, {"urn": URN, "id": "fleet-default/apps", "provider": "provider::1"}]
    backend, told = SimpleNamespace(deployment=lambda _: {"resources": state}), threading.Event()

    class Watching(Observer):
        def progressed(self, stack, news):
            if "Rancher waits for the records of its snapshots" in news:
                told.set()

    rancher.send("DELETE", f"{CLUSTERS}/fleet-default/apps")
    assert names(rancher, CLUSTERS) == ["apps", "apps-eu"]
    log = EventLog(StackId("dev"), Watching(), planning=False)
    with deletions.watched(backend, rancher, log):
        log.record(event("resourcePreEvent", operation))
        assert told.wait(60)
        log.record(event("resOutputsEvent", operation))
    assert names(rancher, CLUSTERS) == names(rancher, RECORDS) == ["apps-eu"]
    assert not log.deleting
