"""The printed steps restore Rancher's data in place, restore a rebuilt downstream cluster, and roll Rancher back."""

import io
import json
import tarfile

import pytest

from tests.support.printed_steps import backup_now, follow, restore_plan
from tests.support.rancher_users import create_user, usernames
from tests.support.settings import example

pytestmark = pytest.mark.long

RANCHER = "local-rancher"


def settings():
    return example(
        "rancher-backup", disposable=True, versions={"downstream": "v1.34.9+rke2r1"}, downstream={"apps": {}}
    )


@pytest.fixture(scope="module")
def lab(open_lab):
    return open_lab("prod", settings())


def cluster_ids(lab):
    return {cluster["name"]: cluster["id"] for cluster in lab.rancher("cluster") if cluster["id"] != "local"}


def test_a_backup_contains_ranchers_token_and_does_not_show_it(lab):
    lab.run("up")
    lab.noted = {"backup": backup_now(lab, RANCHER), "snapshot": backup_now(lab, "apps")}

    outputs = lab.outputs()
    stored = lab.aws("s3").get_object(Bucket=outputs["backupBucket"], Key=f"{RANCHER}/{lab.noted['backup']}")
    with tarfile.open(fileobj=io.BytesIO(stored["Body"].read())) as archive:
        entries = {entry.name: archive.extractfile(entry).read().decode() for entry in archive}
    name, _, secret = outputs["rancherToken"].partition(":")
    assert f"tokens.management.cattle.io#v3/{name}.json" in entries
    assert [path for path, text in entries.items() if secret in text] == []


def test_a_restore_in_place_prunes_what_is_newer(lab):
    before = cluster_ids(lab)
    create_user(lab, "newcomer")
    follow(lab, restore_plan(lab, RANCHER, lab.noted["backup"])["steps"])

    assert "newcomer" not in usernames(lab)
    assert cluster_ids(lab) == before
    assert lab.get("prod", "default", "restores")["items"] == []


def test_a_rebuilt_cluster_is_restored_with_both_tokens_of_its_predecessor(lab):
    [earlier] = lab.rancher("secret")
    lab.pulumi("up", "-s", "prod", "--yes", "--skip-preview", "--replace", "**::downstream.apps.cluster")
    assert not set(lab.rancher("secret")[0]["data"].values()) & set(earlier["data"].values())

    plan = restore_plan(lab, "apps", lab.noted["snapshot"])
    follow(lab, plan["steps"])
    assert lab.rancher("secret")[0]["data"] == earlier["data"]
    [plane] = lab.rancher("rke.cattle.io.rkecontrolplane")
    assert [note.split()[0] for note in plane["notes"]] == ["restored"]


def test_a_rollback_to_a_backup_that_lacks_a_cluster_leaves_that_cluster(lab):
    lab.change(versions={"rancher": "2.14.4"}, downstream={"edge": {}})
    older = backup_now(lab, RANCHER)
    lab.run("up")
    before = cluster_ids(lab)
    refusal = lab.cli("backup", "restore", "prod", RANCHER, older, "--sandbox", status=2)
    assert "Set versions.rancher to 2.14.3" in " ".join(refusal.stderr.split())

    lab.change(versions={"rancher": "2.14.3"})
    plan = restore_plan(lab, RANCHER, older)
    assert "It lacks the cluster edge" in json.dumps(plan["notes"])
    follow(lab, plan["steps"])
    assert cluster_ids(lab) == before
    assert [setting["value"] for setting in lab.rancher("setting") if setting["id"] == "server-version"] == ["v2.14.3"]
    lab.assert_up_to_date()


def test_destroy_empties_a_bucket_that_was_verified(lab):
    lab.cli("backup", "verify", "prod", "--sandbox")
    lab.run("destroy")
    assert lab.aws("s3").list_buckets()["Buckets"] == []
