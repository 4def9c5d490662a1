"""The demo deploys from a wheel, and then its API token and its backup key are rotated."""

import json

import pytest
from botocore.exceptions import ClientError

from ranchstack.components.rancher.tokens import name_of
from ranchstack.sandbox import Sandbox
from tests.support.installation import Installation, commit_working_tree
from tests.support.lab import Lab
from tests.support.rancher_requests import client, valid_tokens


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    repository = commit_working_tree(tmp_path_factory.mktemp("repository"))
    return Installation.of_wheel(repository, tmp_path_factory.mktemp("wheel"))


@pytest.fixture(scope="module")
def folder(installed, sandboxes):
    folder = installed.folder / "data" / "ranchstack" / "demo"
    yield folder
    Sandbox(folder).down()


@pytest.fixture(scope="module")
def report(installed, folder):
    return json.loads(installed.run("ranchstack", "demo", "--json"))


@pytest.fixture(scope="module")
def lab(folder, report):
    return Lab(folder, "staging")


@pytest.fixture(scope="module")
def first(lab):
    return lab.outputs()


def test_the_demo_deploys(installed, folder, report):
    assert report["folder"] == str(folder)
    assert [layer["result"] for layer in report["layers"]] == ["succeeded"] * 5
    url = installed.run("ranchstack", "-C", folder, "output", "staging", "rancherUrl", "--sandbox")
    assert url == "https://rancher.staging.example.com\n"


def test_rotating_the_api_token_moves_the_provider_to_a_new_one_and_revokes_the_old(lab, first):
    old = first["rancherToken"]
    assert name_of(old) in valid_tokens(lab)

    [outcome] = lab.rotate("api-token").values()

    new = lab.outputs("--layer", "rancher")["rancherToken"]
    assert (outcome["phase"], outcome["old"], outcome["new"]) == ("rotated", name_of(old), name_of(new))
    for token, status in ((old, 401), (new, 200)):
        with client(lab, first, token) as rancher:
            assert rancher.get("/v3/clusters").status_code == status
    state = json.loads(lab.pulumi("stack", "export", "--show-secrets", "-s", "staging.downstream").stdout)
    [provider] = [one for one in state["deployment"]["resources"] if one["type"] == "pulumi:providers:rancher2"]
    assert new in provider["inputs"]["tokenKey"]["plaintext"]


def test_rotating_the_backup_key_moves_the_cluster_to_a_new_one_and_deletes_the_old(lab, first):
    """The provider hands Rancher the new key, so this also shows that it works on the rotated API token."""
    bucket, old = first["backupBucket"], (first["backupAccessKeys"]["apps"], first["backupSecretKeys"]["apps"])
    with_old_key = lab.aws("s3", key=old)
    with_old_key.put_object(Bucket=bucket, Key="apps/before", Body=b"")

    [outcome] = lab.rotate("backup-keys").values()

    [key] = lab.aws("iam").list_access_keys(UserName="demo-staging-etcd-apps")["AccessKeyMetadata"]
    [credential] = lab.rancher("cloudCredential")
    assert (outcome["phase"], outcome["old"], outcome["new"]) == ("rotated", old[0], key["AccessKeyId"])
    assert credential["s3credentialConfig"]["accessKey"] == key["AccessKeyId"] != old[0]
    with pytest.raises(ClientError, match="InvalidAccessKeyId"):
        with_old_key.put_object(Bucket=bucket, Key="apps/after", Body=b"")
    snapshot = json.loads(lab.cli("backup", "now", "staging", "apps", "--sandbox", "--json").stdout)["snapshot"]
    assert lab.aws("s3").list_objects_v2(Bucket=bucket, Prefix=f"apps/{snapshot['name']}")["KeyCount"] == 1
