"""Rancher gets a supplied certificate, a private registry, backups and the user's own admin password."""

import base64
import json

import pytest

from ranchstack.sandbox.world.faults import StuckPod
from tests.support.certificates import issue
from tests.support.settings import SECRET, changed, example

HOST, SYSTEM, OPERATOR = "rancher.example.com", "cattle-system", "cattle-resources-system"
CA = issue("ca")


def renew(lab):
    leaf = issue("leaf", CA, hosts=[HOST])
    for name, text in {"ca.crt": CA.pem, "rancher.crt": leaf.pem, "rancher.key": leaf.key_pem()}.items():
        (lab.folder / name).write_text(text)
    return leaf


@pytest.fixture(scope="module")
def lab(open_lab):
    config = changed(
        changed(example("private-registry"), **example("rancher-backup")),
        disposable=True,
        # Creating a bucket would add a minute.
        backups={"kind": "existing", "bucket": "example-backups"},
        backupAccessKey=SECRET,
        backupSecretKey=SECRET,
        rancher={
            "tls": {
                "source": "supplied",
                "certificateFile": "rancher.crt",
                "keyFile": "rancher.key",
                "caFile": "ca.crt",
            }
        },
    )
    lab = open_lab("dev", config)
    renew(lab)
    return lab


def test_an_encrypted_backup_reaches_the_bucket_while_dns_is_awaited(lab):
    lab.world.withhold("dns")
    assert lab.run("up", status=3)["dev"]["result"] == "waiting"
    backup, outputs = lab.get("dev", OPERATOR, "backup", "rancher-scheduled"), lab.outputs()
    assert (backup["spec"]["schedule"], backup["spec"]["retentionCount"]) == ("0 */12 * * *", 14)
    [stored] = lab.aws("s3").list_objects_v2(Bucket=outputs["backupBuckets"]["local-rancher"])["Contents"]
    assert stored["Key"] == f"{outputs['backupFolders']['local-rancher']}/{backup['status']['filename']}"
    assert stored["Key"].endswith(".enc")
    secret = lab.secret("dev", OPERATOR, backup["spec"]["encryptionConfigSecretName"])
    assert secret == {"encryption-provider-config.yaml": outputs["rancherBackupEncryption"]}


def test_images_come_from_the_registry_with_its_login(lab):
    for namespace, name in ((SYSTEM, "rancher"), (OPERATOR, "rancher-backup")):
        pod = lab.get("dev", namespace, "deployment", name)["spec"]["template"]["spec"]
        assert pod["containers"][0]["image"].startswith("registry.example.com/rancher/")
        config = json.loads(lab.secret("dev", namespace, pod["imagePullSecrets"][0]["name"])[".dockerconfigjson"])
        assert base64.b64decode(config["auths"]["registry.example.com"]["auth"]).startswith(b"rancher:")


def test_up_finishes_with_no_secret_in_the_state_and_then_previews_no_change(lab):
    lab.world.withhold()
    lab.run("up")
    outputs, state = lab.outputs(), lab.pulumi("stack", "export", "-s", "dev").stdout
    key = json.loads(outputs["rancherBackupEncryption"])["resources"][0]["providers"][0]["secretbox"]["keys"][0]
    for secret in (outputs["adminPassword"].encode(), base64.b64decode(key["secret"])):
        assert secret.decode() not in state
        assert base64.b64encode(secret).decode() not in state
    lab.assert_up_to_date()


def test_rancher_does_not_manage_the_version_of_its_own_cluster(lab):
    local = lab.get("dev", SYSTEM, "clusters.management.cattle.io", "local")
    assert local["metadata"]["annotations"]["rancher.io/imported-cluster-version-management"] == "false"
    assert local["spec"] == {"internal": True}


def test_a_renewed_leaf_updates_its_secret_and_nothing_else(lab):
    renew(lab)
    assert lab.run("preview")["dev"]["changes"] == {"update": 1}


def test_the_admin_password_signs_in_once_the_bootstrap_password_no_longer_works(lab):
    before = lab.outputs()
    lab.run("destroy")
    lab.change(backups=None, backupAccessKey=None, backupSecretKey=None, rancher={"backup": None})
    lab.run("up")
    after = lab.outputs()
    assert after["adminPassword"] == before["adminPassword"]
    assert after["rancherToken"] != before["rancherToken"]
    assert after["rancherToken"].partition(":")[0] in [token["id"] for token in lab.rancher("token")]


def test_up_does_not_call_rancher_ready_while_its_webhook_cannot_start(lab):
    lab.world.faults(StuckPod(SYSTEM, "rancher-webhook-"))
    lab.kubectl("dev", "--namespace", SYSTEM, "delete", "pods", "--selector", "app=rancher-webhook")
    lab.change(rancher={"readyTimeoutSeconds": 3})
    assert "Rancher's webhook is not running" in lab.run("up", status=1)["dev"]["error"]
