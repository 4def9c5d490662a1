"""A bucket, a cluster, a binding and a Rancher release from another tool are adopted, and none is created again."""

from tests.support.certificates import issue
from tests.support.settings import SECRET, sample


def refusal(lab):
    done = lab.cli("up", "dev", "--sandbox", "--yes", status=2)
    return " ".join((done.stdout + done.stderr).split())


def test_what_exists_is_adopted_and_then_follows_the_settings(open_lab):
    tls = {"source": "supplied", "certificateFile": "tls.pem", "keyFile": "tls.pem"}
    config = sample(backups=None, gitops=None, kubeconfig=SECRET, adminPassword=SECRET, rancher={"tls": tls})
    lab = open_lab("dev", config | {"cluster": {"kind": "existing"}})
    ca = issue("root")
    leaf = issue("leaf", ca, hosts=[config["rancher"]["hostname"]])
    (lab.folder / "tls.pem").write_text(leaf.pem + ca.pem + leaf.key_pem())
    # Deploy, and then delete the state: the resources now look like another tool's.
    lab.run("up")
    lab.pulumi("stack", "rm", "dev", "--force", "--preserve-config", "--yes")
    s3 = lab.aws("s3")
    s3.create_bucket(Bucket="old-snapshots")
    s3.put_object(Bucket="old-snapshots", Key="apps/snapshot", Body=b"etcd")

    def identities():
        [cluster] = lab.rancher("provisioning.cattle.io.cluster")
        [binding] = [one for one in lab.rancher("clusterRoleTemplateBinding") if one["name"] == "deploy"]
        rancher = lab.get("dev", "cattle-system", "deployment", "rancher")
        return rancher["metadata"]["uid"], cluster["status"]["clusterName"], binding["id"], binding["created"]

    before = identities()
    adopt = {
        "backups.bucket": "old-snapshots",
        "downstream.apps.cluster": "fleet-default/apps",
        "downstream.apps.binding.deploy": before[2],
    }
    lab.change(backups={"region": "us-east-1", "bucket": "old-snapshots"}, rancher={"replicas": 2})
    assert "`backups.bucket: old-snapshots` under `ranchstack:adopt`" in refusal(lab)
    lab.change(adopt=adopt)
    assert "the cluster already has Rancher (Helm release rancher, Deployment" in refusal(lab)
    lab.kubectl("dev", "-n", "cattle-system", "delete", "secrets", "--selector", "owner=helm,name=rancher")
    first = lab.run("up")["dev"]
    assert {step["name"] for step in first["steps"] if step["operation"] == "import"} == adopt.keys()
    assert lab.run("up")["dev"]["changes"].keys() == {"update"}

    assert identities() == before
    [cluster] = lab.rancher("provisioning.cattle.io.cluster")
    assert cluster["spec"]["rkeConfig"]["etcd"]["s3"]["bucket"] == "old-snapshots"
    assert s3.get_object(Bucket="old-snapshots", Key="apps/snapshot")["Body"].read() == b"etcd"
    assert s3.get_bucket_versioning(Bucket="old-snapshots")["Status"] == "Enabled"
    assert lab.releases("dev", "cattle-system")["rancher"]["config"]["replicas"] == 2
    lab.assert_up_to_date()
