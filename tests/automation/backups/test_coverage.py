"""`backup verify` and `backup list`, for what the settings or the deployment lack."""

from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from ranchstack.automation import Project, Refused
from ranchstack.automation.backups.commands import Backups
from ranchstack.automation.backups.coverage import uncovered
from ranchstack.automation.pulumi_cli.state import outputs_of, revealed
from ranchstack.components.backups.client import StoredObject
from ranchstack.probes import former_folders, snapshots
from ranchstack.program.layers import LAYERS
from ranchstack.program.stacks import Part, StackId
from tests.support.fake_engine import FakeEngine
from tests.support.settings import changed, example, needing_no_backups, write_project
from tests.support.stored_state import load

_, CONFIG, STACKS = load("0.2.0-split-aks")
OUTPUTS = {key: value for state in STACKS.values() for key, value in outputs_of(revealed(state)).items()}
NO_OPERATOR = changed(CONFIG, rancher={"backup": None}, versions={"rancherBackup": None})


def commands(folder, config, outputs, former=()):
    """Return the commands for a healthy bucket, and the arguments with which they list former folders."""
    listed_with, fresh = {}, [StoredObject("new", 1, datetime.now(UTC))]

    def list_former(**arguments):
        listed_with.update(arguments)
        return {name: fresh for name in former if arguments["only"] in (None, name)}

    engine = FakeEngine(
        {
            former_folders.listings: list_former,
            snapshots.listings: lambda outputs, sources: dict.fromkeys(sources, fresh),
            snapshots.permissions: lambda outputs, sources: {source: {"list": None} for source in sources},
        }
    )
    backend = SimpleNamespace(
        resource_counts=lambda: {StackId("prod"): 0},
        link_settings=lambda _: None,
        secrets=lambda _: {"backupAccessKey": "id\n", "backupSecretKey": "secret"},
    )
    environment = Project(write_project(folder, prod=config)).load("prod")
    return Backups(backend, engine, environment, lambda: outputs), listed_with


def without(key):
    return {name: value for name, value in OUTPUTS.items() if name != key}


@pytest.mark.parametrize(
    ("config", "outputs", "problems"),
    [
        (CONFIG, OUTPUTS, {}),
        (NO_OPERATOR, OUTPUTS, {"local-rancher": "nothing backs up Rancher's data"}),
        (needing_no_backups(NO_OPERATOR), OUTPUTS, {}),
        (CONFIG, without("rancherBackupVersion"), {"local-rancher": "not deployed"}),
        (CONFIG, without("backupFolders"), {"local-rancher": "not deployed", "apps": "not deployed"}),
        (changed(NO_OPERATOR, backups=None), OUTPUTS, {"local-rancher": "nothing backs", "apps": "stay on its nodes"}),
    ],
    ids=["covered", "no operator", "exempt", "operator not deployed", "bucket not deployed", "no bucket"],
)
def test_verify_fails_what_nothing_backs_up(tmp_path, config, outputs, problems):
    backups, _ = commands(tmp_path, config, outputs)
    found = {result.backups.cluster: " ".join(result.troubles) for result in backups.verify() if result.troubles}
    assert found.keys() == problems.keys()
    assert all(problems[name] in found[name] for name in found)


def test_a_backup_that_is_not_deployed_is_reported_under_the_layer_that_declares_it(tmp_path, monkeypatch):
    settings = Project(write_project(tmp_path, prod=CONFIG)).load("prod").settings
    monkeypatch.setattr(LAYERS["downstream"], "backup_sources", lambda settings: [])
    monkeypatch.setattr(LAYERS["gitops"], "backup_sources", lambda settings: ["apps"])
    found = {gap.source: gap.part for gap in uncovered(settings, without("backupFolders"))}
    assert found == {"local-rancher": Part("rancher"), "apps": Part("gitops", "apps")}


def test_a_removed_cluster_is_listed_with_the_key_of_one_that_stays(tmp_path):
    backups, listed_with = commands(tmp_path, CONFIG, OUTPUTS, former=["gone"])
    listed = {result.cluster: (result.freshness, result.trouble) for result in backups.snapshots()}
    assert listed == {"local-rancher": ("fresh", None), "apps": ("fresh", None), "gone": ("not deployed", None)}
    assert listed_with["bucket"].access_key == OUTPUTS["backupAccessKeys"]["local-rancher"]
    with pytest.raises(Refused, match="Choose from: local-rancher, apps"):
        backups.snapshots("never")


@pytest.mark.parametrize(
    ("config", "location", "key"),
    [
        (CONFIG, f"s3://{OUTPUTS['backupBucket']}/apps/", None),
        (example("existing-rancher"), "s3://snapshots/etcd/prod/apps/", "id"),
        (example("existing-rancher", backups={"folder": None}), "s3://snapshots/ranchstack-prod/apps/", "id"),
    ],
    ids=["managed", "existing", "default folder"],
)
def test_after_destroy_the_settings_lead_to_the_snapshots(tmp_path, config, location, key):
    backups, listed_with = commands(tmp_path, config, {}, former=["apps"])
    assert [result.location for result in backups.snapshots("apps")] == [location]
    assert getattr(listed_with["bucket"], "access_key", None) == key
