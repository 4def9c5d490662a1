from ranchstack.components import Rke1Settings
from ranchstack.components.backups.settings import SnapshotSchedule
from ranchstack.components.downstream.rke1_config import rke_config


def config(**settings):
    return rke_config(Rke1Settings(kubernetes_version="v1.32.6-rancher1-1", **settings), SnapshotSchedule(), None)


def test_no_service_is_an_empty_block_which_the_provider_would_always_see_as_changed():
    services = config(extra_args={"scheduler": {"bind-address": "127.0.0.1"}})["services"]
    assert services["kubeproxy"] == {"extraArgs": {"v": "2"}}
    assert services["scheduler"] == {"extraArgs": {"bind-address": "127.0.0.1"}}
    assert all(any(block.values()) for block in config()["services"].values())


def test_a_drain_evicts_pods_with_empty_dirs_and_keeps_each_pods_grace_period_unless_one_is_set():
    usual = config(upgrades={"drain": True})["upgradeStrategy"]["drainInput"]
    assert (usual["deleteLocalData"], usual["gracePeriod"]) == (True, None)
    assert config(upgrades={"grace_period_seconds": 45})["upgradeStrategy"]["drainInput"]["gracePeriod"] == 45
