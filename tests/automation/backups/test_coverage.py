"""`backup verify` and `backup list`, for what the settings or the deployment lack."""

from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from ranchstack.automation import Project, Refused
from ranchstack.automation.backups.commands import Backups
from ranchstack.automation.pulumi_cli.state import outputs_of, revealed
from ranchstack.program.stacks import StackId
from tests.support.settings import changed, example, needing_no_backups, write_project
from tests.support.stored_state import load

_, CONFIG, STACKS = load("0.2.0-split-aks")
OUTPUTS = {key: value for state in STACKS.values() for key, value in outputs_of(revealed(state)).items()}
NO_OPERATOR = changed(CONFIG, rancher={"backup": None}, versions={"rancherBackup": None})


def commands(folder, config, outputs, former=()):
    """Over a bucket in which all is well. Returns them with what was asked about former folders."""
    asked_of_former, fresh = {}, [{"name": "new", "size": 1, "taken": datetime.now(UTC).isoformat()}]

    def probe(module, function, **asked):
        if module == "former_folders":
            asked_of_former.update(asked)
            return {name: fresh for name in former if asked["only"] in (None, name)}
        return {writer: {"snapshots": fresh, "refusals": {"list": None}} for writer in asked["writers"]}

    backend = SimpleNamespace(
        resource_counts=lambda: {StackId("prod"): 0},
        link_settings=lambda _: None,
        secrets=lambda _: {"backupAccessKey": "id\n", "backupSecretKey": "secret"},
    )
    environment = Project(write_project(folder, prod=config)).load("prod")
    return Backups(backend, SimpleNamespace(probe=probe), environment, lambda: outputs), asked_of_former


def without(key):
    return {name: value for name, value in OUTPUTS.items() if name != key}


@pytest.mark.parametrize(
    ("config", "outputs", "troubles"),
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
def test_verify_fails_what_nothing_backs_up(tmp_path, config, outputs, troubles):
    backups, _ = commands(tmp_path, config, outputs)
    found = {one.backups.cluster: " ".join(one.troubles) for one in backups.verify() if one.troubles}
    assert found.keys() == troubles.keys()
    assert all(troubles[name] in found[name] for name in found)


def test_a_removed_cluster_is_listed_with_the_key_of_one_that_stays(tmp_path):
    backups, asked = commands(tmp_path, CONFIG, OUTPUTS, former=["gone"])
    listed = {one.cluster: (one.freshness, one.trouble) for one in backups.snapshots()}
    assert listed == {"local-rancher": ("fresh", None), "apps": ("fresh", None), "gone": ("not deployed", None)}
    assert asked["bucket"]["access_key"] == OUTPUTS["backupAccessKeys"]["local-rancher"]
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
    backups, asked = commands(tmp_path, config, {}, former=["apps"])
    assert [one.location for one in backups.snapshots("apps")] == [location]
    assert asked["bucket"].get("access_key") == key
