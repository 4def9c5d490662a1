"""The sample prod starts with no backup of Rancher, and is later rebuilt from the backups that destroy kept."""

import json
import re
from pathlib import Path

import pytest

from ranchstack import policies
from ranchstack.components.rancher.backup.encryption import key_in
from tests.support.printed_steps import follow, in_bash, restore_plan
from tests.support.rancher_users import create_user, usernames
from tests.support.settings import SECRET, sample, without_rancher_backup

pytestmark = pytest.mark.long

PROD = sample("prod", promoteFrom=None, gitops=None, adminPassword=SECRET, downstream={"edge": {}})
RANCHER = "local-rancher"


@pytest.fixture(scope="module")
def lab(open_lab):
    return open_lab("prod", without_rancher_backup(PROD))


def report(lab, *command, status=0):
    return json.loads(lab.cli(*command, "prod", "--sandbox", "--json", status=status).stdout)


def listed(lab):
    """Return the freshness and the snapshots of each folder."""
    found = report(lab, "backup", "list")["clusters"]
    return {one["cluster"]: (one["freshness"], [snapshot["name"] for snapshot in one["snapshots"]]) for one in found}


def consent_asked_by(lab, command):
    refusal = " ".join(lab.cli(command, "prod", "--sandbox", "--yes", status=2).stderr.split())
    assert "RandomPassword" not in refusal
    return sorted(set(re.findall(r"`(--allow) (\S+)`", refusal)))


def taken_by(lab, command):
    """Run it with each consent that it asks for, and return the names of its backups by their source."""
    consent = consent_asked_by(lab, command)
    assert not [name for _, name in consent if ":" in name], "nothing needs to be waived"
    done = report(lab, command, "--yes", *(word for pair in consent for word in pair))
    return {backup["source"]: backup["name"] for backup in done["backups"]}


def test_with_no_backup_of_rancher_no_command_reports_success(lab):
    lab.run("up")
    lab.change(policyExemptions=None)

    assert "offsite-rancher-backups" in lab.cli("preview", "prod", "--sandbox", status=2).stderr
    pack = str(Path(policies.__file__).parent)
    plain = lab.pulumi("up", "--yes", "--skip-preview", "-s", "prod.rancher", "--policy-pack", pack, status=255)
    assert "nothing backs up Rancher's data" in plain.stdout
    [status] = report(lab, "status", status=3)["environments"]
    assert [one["layer"] for one in status["layers"] if not one["healthy"]] == ["rancher"]
    verified = report(lab, "backup", "verify", status=3)["clusters"]
    assert [one["cluster"] for one in verified if not one["ok"]] == [RANCHER]


def test_adding_the_backups_replaces_nothing(lab):
    lab.change(**PROD)
    steps = [step for layer in lab.run("up").values() for step in layer["steps"]]
    assert [step for step in steps if step["operation"] in ("replace", "delete")] == []
    report(lab, "backup", "verify")


def test_a_removed_cluster_gets_a_last_snapshot_which_is_still_listed(lab):
    lab.change(downstream={"edge": None})
    taken = taken_by(lab, "up")
    assert list(taken) == ["edge"]
    freshness, snapshots = listed(lab)["edge"]
    assert freshness == "not deployed" and taken["edge"] in snapshots


def test_destroy_keeps_a_last_backup_of_each_and_their_key(lab):
    create_user(lab, "before-the-end")
    key = key_in(lab.outputs()["rancherBackupEncryption"])
    taken = taken_by(lab, "destroy")

    assert lab.azure("managedClusters") == []
    found = listed(lab)
    assert set(found) == {"apps", "edge", RANCHER} and set(taken) == {"apps", RANCHER}
    assert all(name in found[source][1] for source, name in taken.items())
    kept = lab.aws("ssm").get_parameters_by_path(
        Path="/ranchstack/ranchstack-prod/rancher-backup-keys", WithDecryption=True
    )
    assert [key_in(parameter["Value"]) for parameter in kept["Parameters"]] == [key]


def test_a_rebuilt_environment_restores_rancher_by_the_printed_steps(lab):
    lab.change(downstream=None)
    in_bash(lab, "ranchstack up prod --layer backups --layer cluster")
    plan = restore_plan(lab, RANCHER, listed(lab)[RANCHER][1][0])
    follow(lab, plan["steps"])

    assert "before-the-end" in usernames(lab)
    report(lab, "backup", "verify")
