"""The runbook for a lost AKS management cluster is followed: an empty cluster, the restore of Rancher, and `up`."""

import ssl

import httpx
import pytest

from tests.support.printed_steps import backup_now, follow, in_bash, restore_plan
from tests.support.settings import SECRET, sample

pytestmark = pytest.mark.long

OPERATOR = "cattle-resources-system"
REGISTRY = {"host": "registry.example.com", "username": "puller"}


def settings():
    config = sample(
        "prod",
        promoteFrom=None,
        versions={"rancherBackup": "109.0.1+up10.0.1"},
        rancher={"registry": REGISTRY, "backup": {"values": {"debug": True}}},
        registryPassword=SECRET,
    )
    return {**config, "gitops": {"local": config["gitops"]["apps"]}}


@pytest.fixture(scope="module")
def lab(open_lab):
    return open_lab("prod", settings())


def management(lab):
    return lab.azure("managedClusters")[0]["name"]


def downstream(lab):
    """Return what would differ if the cluster or its credentials had been replaced."""
    outputs = lab.outputs()
    kept = ("clusterIds", "kubeconfigs", "serverTokens", "rancherToken", "adminPassword", "rancherCaCertificate")
    schemas = ("cluster", "provisioning.cattle.io.cluster", "cloudCredential", "clusterRoleTemplateBinding", "user")
    return {
        **{key: outputs[key] for key in (*kept, "rancherBackupEncryption", "backupAccessKeys")},
        **{schema: sorted((found["id"], found["created"]) for found in lab.rancher(schema)) for schema in schemas},
        "kube-system": lab.get("rancher.example.com/apps", "default", "namespace", "kube-system")["metadata"]["uid"],
    }


def delete_in_azure(lab, resource_id):
    environ = lab.world.environ("prod")
    trust = ssl.create_default_context(cafile=environ["SSL_CERT_FILE"])
    with httpx.Client(proxy=environ["HTTPS_PROXY"], verify=trust, timeout=120) as azure:
        form = {"client_id": environ["ARM_CLIENT_ID"], "scope": "https://management.azure.com/.default"}
        signed = azure.post(
            f"https://login.microsoftonline.com/{environ['ARM_TENANT_ID']}/oauth2/v2.0/token", data=form
        )
        headers = {"Authorization": f"Bearer {signed.json()['access_token']}"}
        azure.delete(f"https://management.azure.com{resource_id}", headers=headers).raise_for_status()


def test_the_downstream_cluster_outlives_the_management_cluster(lab):
    lab.run("up")
    lab.noted = {"backup": backup_now(lab, "local-rancher"), "before": downstream(lab)}
    delete_in_azure(lab, lab.azure("managedClusters")[0]["id"])

    assert list(lab.world.clusters()) == ["rancher.example.com/apps"]
    refusal = lab.cli("backup", "restore", "prod", "local-rancher", lab.noted["backup"], "--sandbox", status=2)
    assert "first create an empty one" in " ".join(refusal.stderr.split())


def test_an_empty_cluster_is_created_while_rancher_is_down(lab):
    in_bash(lab, "PULUMI_K8S_DELETE_UNREACHABLE=true ranchstack up prod --layer cluster --refresh")
    assert lab.releases(management(lab), "cattle-system") == {}


def test_the_operator_is_installed_from_the_registry_with_the_users_values(lab):
    lab.noted["steps"] = restore_plan(lab, "local-rancher", lab.noted["backup"])["steps"]
    follow(lab, lab.noted["steps"][:2])

    pod = lab.get(management(lab), OPERATOR, "deployment", "rancher-backup")["spec"]["template"]["spec"]
    [container], [login] = pod["containers"], pod["imagePullSecrets"]
    assert container["image"].startswith("registry.example.com/") and container["args"] == ["--debug"]
    lab.noted["login"] = login["name"], lab.secret(management(lab), OPERATOR, login["name"])


def test_the_other_steps_bring_back_the_same_rancher_and_replace_nothing_of_it(lab):
    follow(lab, lab.noted["steps"][2:])

    assert downstream(lab) == lab.noted["before"]
    assert set(lab.releases(management(lab), OPERATOR)) == {"rancher-backup", "rancher-backup-crd"}
    assert lab.releases(management(lab), "flux-system")
    name, by_hand = lab.noted["login"]
    by_up = lab.secret(management(lab), OPERATOR, name)
    assert "".join(by_hand[".dockerconfigjson"].split()) == "".join(by_up[".dockerconfigjson"].split())
    lab.assert_up_to_date()
    lab.cli("backup", "verify", "prod", "--sandbox")
