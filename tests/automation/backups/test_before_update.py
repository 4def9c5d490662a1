from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from ranchstack.automation import LayerReport, Observer, Project, Refused, Result, RunOptions
from ranchstack.automation.backups.before_update import BeforeUpdate
from ranchstack.automation.report import Step
from ranchstack.components.backups.client import StoredObject
from ranchstack.probes import on_demand
from ranchstack.program.layers.downstream.digests import cluster_digest, etcd_machines
from ranchstack.program.stacks import StackId
from ranchstack.program.versions.upgrades import is_later
from tests.support.fake_engine import FakeEngine
from tests.support.settings import SECRET, changed, example, sample, write_project

STACK, VERSION = StackId("dev"), "v1.34.9+rke2r1"
RECORD = Step("update", "ClusterV2", "downstream.apps.cluster", "urn::downstream.apps.cluster")
ON_RKE2 = example("rke2", versions={"downstream": VERSION}, downstream={"apps": {}})
WITH_OPERATOR = {"rancher": {"backup": {}}, "versions": {"rancherBackup": "109.0.1+up10.0.1"}}
ON_AKS = {"disposable": False, "aws": {"accountId": "123456789012"}, "azure": sample("prod")["azure"]}


class FakeRunner:
    """A fake runner and its backend. Creating one runs `BeforeUpdate`."""

    def __init__(self, folder, config, *, allow=(), steps=(), running=VERSION, requests=None, pools=(), **outputs):
        self.environment = Project(write_project(folder, dev=config)).load("dev")
        settings = self.environment.settings
        self.copies = folder / "copies"
        self.published = {
            "kubeconfig": "…",
            "rancherToken": "…",
            "kubeconfigs": {"apps": "…"},
            "backupFolders": dict.fromkeys(settings.backup_folders),
            "downstreamDigests": {"apps": cluster_digest(self.environment, "apps")},
            **outputs,
        }
        self.options, self.observer, self.backend = RunOptions(allow=allow), Observer(), self
        self.engine = FakeEngine({on_demand.take: self._take, on_demand.running_versions: self._running_versions})
        self.running, self.did = running, SimpleNamespace(took=[], refreshed=[], allowed=[])
        record = {"type": RECORD.type, "urn": RECORD.urn, "outputs": {"rkeConfig": requests}}
        record["inputs"] = {"rkeConfig": {"machinePools": list(pools)}}
        states = {STACK: [{"type": "pulumi:pulumi:Stack", "urn": "root", "outputs": self.published}, record]}
        BeforeUpdate(self, self.environment, states, [LayerReport(STACK, Result.SUCCEEDED, list(steps))]).run()

    def deployed(self):
        return [STACK]

    def all_outputs(self, stacks, show_secrets):
        return {STACK: self.published}

    def export(self, stack):
        return {}

    def refresh(self, stack, urns):
        assert list(self.copies.glob(f"{stack}.*.json")), "the state is copied first"
        self.did.refreshed += urns

    def also_allow(self, names):
        self.did.allowed += names

    def _take(self, sources, **_):
        self.did.took += sources
        return dict.fromkeys(sources, StoredObject("new", 1, datetime.now(UTC)))

    def _running_versions(self, clusters, **_):
        return dict.fromkeys(clusters, self.running)


@pytest.mark.parametrize(
    ("version", "other", "later"),
    [
        ("2.14.10", "2.14.9", True),
        ("v1.34.9+rke2r2", "v1.34.9+rke2r1", True),
        ("2.14.0", "2.14.0-rc1", True),
        ("1.34", "1.33.5", True),
        ("1.34", "1.34.9", False),
        ("v1.30.1-rancher1-1", "v1.30.1", False),
        ("2.13.9", "2.14.0", False),
    ],
)
def test_what_counts_as_an_upgrade(version, other, later):
    assert is_later(version, other) == later


@pytest.mark.parametrize(
    ("config", "outputs", "sources"),
    [
        (ON_RKE2, {"rancherVersion": "2.14.3", "kubernetesVersion": VERSION}, []),
        (ON_RKE2, {"rancherVersion": "2.14.9"}, []),
        (ON_RKE2, {"rancherVersion": "2.14.1", "kubernetesVersion": "v1.33.1+rke2r1"}, ["local"]),
        (ON_RKE2, {"rancherVersion": "2.14.3", "provenVersions": {"rancher": ["2.14.1"]}}, ["local"]),
        (ON_RKE2, {"downstreamVersions": {"apps": "v1.33.1+rke2r1"}}, ["apps"]),
        (ON_RKE2, {"downstreamVersions": {"apps": "v1.33.1+rke2r1"}, "kubeconfigs": {}}, []),
        (ON_RKE2 | {"disposable": True}, {"rancherVersion": "2.14.1"}, []),
        (
            sample(**ON_AKS, **WITH_OPERATOR),
            {"kubernetesVersion": "1.33", "rancherBackupVersion": "…"},
            ["local-rancher"],
        ),
    ],
    ids=["same", "rollback", "both at once", "failed before", "downstream", "never ran", "disposable", "aks"],
)
def test_what_is_upgraded_is_backed_up_once(tmp_path, config, outputs, sources):
    did = FakeRunner(tmp_path, config, **outputs).did
    assert did.took == sources
    assert bool(did.allowed) == bool(sources)


@pytest.mark.parametrize("changes", [{}, WITH_OPERATOR], ids=["not set", "not deployed yet"])
def test_an_upgrade_with_no_backup_source_needs_its_own_consent(tmp_path, changes):
    config = sample(**ON_AKS, **changes)
    with pytest.raises(Refused, match=r"Set rancher.backup, .* still at 2.14.1; .*--allow no-backup:rancher"):
        FakeRunner(tmp_path, config, rancherVersion="2.14.1", allow=["no-backup:kubernetes"])
    assert FakeRunner(tmp_path, config, rancherVersion="2.14.1", allow=["no-backup:rancher"]).did.took == []


def test_any_update_of_a_cluster_that_a_restore_rolled_back_is_an_upgrade(tmp_path):
    assert FakeRunner(tmp_path, ON_RKE2, steps=[RECORD]).did.took == []
    assert FakeRunner(tmp_path, ON_RKE2, steps=[RECORD], running="v1.33.1+rke2r1").did.took == ["apps"]


def test_a_change_to_etcd_machines_is_backed_up_and_one_to_workers_is_not(tmp_path):
    def pools(**changes):
        nodes = changed(example("machine-pools")["downstream"]["batch"]["nodes"], **changes)
        return changed(ON_RKE2, downstream={"apps": {"nodes": nodes}}, nodeAccessKey=SECRET, nodeSecretKey=SECRET)

    def update_of(pool):
        return [Step("update", "MachineConfigV2", f"downstream.apps.pool.{pool}", f"urn::{pool}")]

    deployed = FakeRunner(tmp_path, pools()).environment.settings.downstream["apps"]
    recorded = {"downstreamEtcdMachines": {"apps": etcd_machines(deployed)}}
    assert FakeRunner(tmp_path, pools(ami="ami-0fedcba9876543210"), **recorded).did.took == ["apps"]
    assert FakeRunner(tmp_path, pools(pools={"servers": {"count": 1}}), **recorded).did.took == ["apps"]
    assert FakeRunner(tmp_path, pools(pools={"workers": {"diskGib": 200}}), **recorded).did.took == []
    assert FakeRunner(tmp_path, pools(), steps=update_of("servers-b")).did.took == ["apps"]
    assert FakeRunner(tmp_path, pools(), steps=update_of("workers-b")).did.took == []

    # As 0.2.0 stored it, with no digests among the outputs.
    stored = {"pools": [{"name": f"servers-{zone}", "quantity": 1, "etcdRole": True} for zone in "abc"]}
    assert FakeRunner(tmp_path, pools(), **stored).did.took == []
    assert FakeRunner(tmp_path, pools(pools={"servers": {"count": 1}}), **stored).did.took == ["apps"]
    assert FakeRunner(tmp_path, ON_RKE2, **stored).did.took == ["apps"]


def test_a_restore_in_the_state_is_refreshed_before_an_update_that_would_repeat_it(tmp_path):
    restore = {"etcdSnapshotRestore": {"name": "earlier", "generation": 1}}
    assert FakeRunner(tmp_path, ON_RKE2, steps=[RECORD], requests=restore).did.refreshed == [RECORD.urn]
    assert FakeRunner(tmp_path, ON_RKE2, requests=restore).did.refreshed == []
    assert FakeRunner(tmp_path, ON_RKE2, steps=[RECORD], requests={"etcdSnapshotRestore": None}).did.refreshed == []
