"""The shipped settings go from nothing to a platform and back, in both layouts."""

import json
import stat
from functools import partial
from pathlib import Path

import pytest
from cryptography import x509

from tests.support.settings import sample

LAYERS = ["backups", "cluster", "rancher", "downstream", "gitops.apps"]


class Lifecycle:
    environment: str

    @pytest.fixture(scope="class")
    @classmethod
    def lab(cls, open_lab):
        lab = open_lab(cls.environment, sample(cls.environment))
        yield lab
        lab.sandbox.down()

    @pytest.fixture(scope="class")
    @classmethod
    def outputs(cls, lab):
        """After the steps of the first deployment, this `up` skips every layer. If one failed, it finishes the job."""
        lab.world.withhold()
        lab.run("up")
        return lab.outputs()

    def stack(self, layer):
        return self.environment if self.environment == "dev" else f"{self.environment}.{layer}"

    @property
    def management(self):
        return f"ranchstack-{self.environment}"

    def downstream(self, name):
        return f"rancher.{self.environment}.example.com/{name}"

    def pause(self, lab, layer, reason):
        """Run `up`, see it stop for `reason` with nothing removed, and return its message and the outputs."""
        layers = lab.run("up", status=3)
        assert layers[self.stack(layer)]["result"] == "waiting"
        assert all(one["result"] != "failed" and "delete" not in one["changes"] for one in layers.values())
        outputs = lab.outputs()
        assert [wait["reason"] for wait in outputs["waitingFor"]] == [reason]
        return layers[self.stack(layer)]["error"], outputs

    def test_a_preview_of_nothing_creates_nothing(self, lab):
        layers = lab.run("preview")
        if self.environment == "dev":
            assert layers["dev"]["changes"] == {
                "create": len(json.loads(lab.cli("check", "dev", "--json").stdout)["resources"])
            }
        else:
            assert [one["result"] for one in layers.values()] == ["succeeded"] * 2 + ["waiting"] * 3
        assert lab.world.azure_resources() == []
        assert json.loads(lab.pulumi("stack", "ls", "--json").stdout) == []

    @pytest.mark.step
    def test_up_waits_for_dns(self, lab):
        lab.world.withhold("dns", "nodes", "deploy-keys")
        message, outputs = self.pause(lab, "rancher", "dns")
        [address] = lab.azure("publicIPAddresses")
        assert outputs["ingressAddress"] == address["properties"]["ipAddress"]
        assert f"Point the DNS name rancher.{self.environment}.example.com at {outputs['ingressAddress']}" in message
        assert "rancher" in lab.releases(self.management, "cattle-system")

    @pytest.mark.step
    def test_up_continues_and_waits_for_nodes(self, lab):
        lab.world.withhold("nodes", "deploy-keys")
        message, outputs = self.pause(lab, "downstream", "nodes")
        [token] = [
            one for one in lab.rancher("clusterRegistrationToken") if one["clusterId"] == outputs["clusterIds"]["apps"]
        ]
        assert outputs["joinCommands"] == {"apps": token["nodeCommand"]}
        assert "joinCommands.apps" in message and "--etcd" in message
        assert token["token"] not in message
        assert lab.cli("output", self.environment, "joinCommands.apps", "--sandbox").stdout == "[secret]\n"

    @pytest.mark.step
    def test_up_continues_and_waits_for_the_deploy_key(self, lab):
        lab.world.withhold("deploy-keys")
        message, outputs = self.pause(lab, "gitops.apps", "deployKey")
        assert outputs["deployKeys"]["apps"] in message
        assert (
            lab.secret(self.downstream("apps"), "flux-system", "flux-ssh")["identity.pub"]
            == outputs["deployKeys"]["apps"]
        )

    @pytest.mark.step
    def test_up_finishes_with_ranchers_address(self, lab):
        lab.world.withhold()
        done = lab.cli("up", self.environment, "--sandbox", "--yes", "--json")
        assert {one["result"] for one in json.loads(done.stdout)["layers"]} == {"unchanged"}
        assert done.stderr.endswith(f"\nRancher: https://rancher.{self.environment}.example.com\n")

    def test_nothing_is_awaited_any_more(self, outputs):
        assert "waitingFor" not in outputs

    def test_the_bucket_is_private_versioned_encrypted_and_pruned(self, lab, outputs):
        s3, bucket = lab.aws("s3"), {"Bucket": outputs["backupBucket"]}
        assert set(s3.get_public_access_block(**bucket)["PublicAccessBlockConfiguration"].values()) == {True}
        assert s3.get_bucket_versioning(**bucket)["Status"] == "Enabled"
        [encryption] = s3.get_bucket_encryption(**bucket)["ServerSideEncryptionConfiguration"]["Rules"]
        assert encryption["ApplyServerSideEncryptionByDefault"]["SSEAlgorithm"] == "AES256"
        [expiry] = s3.get_bucket_lifecycle_configuration(**bucket)["Rules"]
        assert expiry["NoncurrentVersionExpiration"]["NoncurrentDays"] == 30
        [deny] = json.loads(s3.get_bucket_policy(**bucket)["Policy"])["Statement"]
        assert (deny["Effect"], deny["Condition"]) == ("Deny", {"Bool": {"aws:SecureTransport": "false"}})

    def test_the_cluster_snapshots_with_a_key_that_writes_only_its_folder(self, lab, outputs):
        [cluster], [credential] = lab.rancher("provisioning.cattle.io.cluster"), lab.rancher("cloudCredential")
        etcd, iam, user = cluster["spec"]["rkeConfig"]["etcd"], lab.aws("iam"), f"{self.management}-etcd-apps"
        assert (etcd["snapshotScheduleCron"], etcd["snapshotRetention"]) == ("0 */6 * * *", 21)
        assert etcd["s3"]["cloudCredentialName"] == credential["id"]
        [key] = iam.list_access_keys(UserName=user)["AccessKeyMetadata"]
        assert credential["s3credentialConfig"]["accessKey"] == key["AccessKeyId"]
        statements = iam.get_user_policy(UserName=user, PolicyName="etcd-snapshots")["PolicyDocument"]["Statement"]
        writable = [one["Resource"] for one in statements if "s3:PutObject" in one["Action"]]
        assert etcd["s3"]["folder"] == "apps/"
        assert writable == [f"arn:aws:s3:::{etcd['s3']['bucket']}/apps/*"]

    def test_aks_runs_in_its_subnet_with_rbac_and_autoscaling(self, lab, outputs):
        [cluster], [subnet], [pool] = lab.azure("managedClusters"), lab.azure("subnets"), lab.azure("agentPools")
        assert cluster["properties"]["enableRBAC"] is True
        assert (pool["properties"]["vnetSubnetID"], pool["properties"]["enableAutoScaling"]) == (subnet["id"], True)
        assert subnet["id"] in [one["properties"]["scope"] for one in lab.azure("roleAssignments")]
        assert lab.releases(self.management, "traefik")["traefik"]["chart"]["metadata"]["version"] == "39.0.9"

    def test_rancher_has_its_secrets_and_typed_values(self, lab, outputs):
        secret = partial(lab.secret, self.management, "cattle-system")
        ca = secret("tls-ca")["cacerts.pem"]
        assert ca == secret("tls-ca-additional")["ca-additional.pem"] == outputs["rancherCaCertificate"]
        leaf = x509.load_pem_x509_certificate(secret("tls-rancher-ingress")["tls.crt"].encode())
        leaf.verify_directly_issued_by(x509.load_pem_x509_certificate(ca.encode()))
        values = lab.releases(self.management, "cattle-system")["rancher"]["config"]
        assert (values["privateCA"], values["replicas"], values["agentTLSMode"]) == (True, 3, "strict")
        assert (
            secret("bootstrap-secret")["bootstrapPassword"] == values["bootstrapPassword"] != outputs["adminPassword"]
        )

    def test_the_deploy_user_owns_the_cluster_and_flux_follows_the_repository(self, lab, outputs):
        [binding] = [one for one in lab.rancher("clusterRoleTemplateBinding") if one["name"] == "deploy"]
        assert (binding["userId"], binding["roleTemplateId"]) == ("u-abc12", "cluster-owner")
        assert binding["clusterId"] == outputs["clusterIds"]["apps"]
        assert lab.releases(self.downstream("apps"), "flux-system").keys() == {"flux2", "flux-system"}
        source = lab.get(self.downstream("apps"), "flux-system", "gitrepository", "flux-system")
        assert (source["spec"]["url"], source["spec"]["ref"]) == (
            "ssh://git@git.example.com/platform/fleet",
            {"branch": "main"},
        )

    def test_the_kubeconfig_is_private_and_works(self, lab, outputs, tmp_path):
        path = tmp_path / "apps"
        lab.cli("kubeconfig", self.environment, "apps", "--sandbox", "--file", str(path))
        assert stat.S_IMODE(path.stat().st_mode) == 0o600
        assert "flux-system" in lab.tool("kubectl", "--kubeconfig", str(path), "get", "namespaces")

    def test_a_second_preview_shows_no_change(self, lab, outputs):
        lab.assert_up_to_date()

    def test_up_skips_every_layer_until_plain_pulumi_has_run(self, lab, outputs):
        def attempts():
            return {stack: (one["result"], one["attempts"]) for stack, one in lab.run("up").items()}

        skipped = dict.fromkeys(map(self.stack, LAYERS), ("unchanged", 0))
        assert attempts() == skipped
        stack = self.stack("gitops.apps")
        lab.pulumi("up", "--yes", "--skip-preview", "-s", stack)  # which runs no policy
        assert attempts() == skipped | {stack: ("unchanged", 1)}

    @pytest.mark.long
    def test_a_refresh_shows_no_change(self, lab, outputs):
        # The first refresh only completes outputs, such as a bucket's view of its own policy.
        for stack in dict.fromkeys(map(self.stack, LAYERS)):
            lab.pulumi("refresh", "--yes", "--skip-preview", "-s", stack)
            steps = json.loads(lab.pulumi("refresh", "--preview-only", "--json", "-s", stack).stdout)["steps"]
            changed = [step["urn"] for step in steps if step["op"] not in ("same", "refresh")]
            assert [urn for urn in changed if "StackReference" not in urn] == []
        lab.assert_up_to_date()

    def test_an_upgrade_whose_pods_do_not_start_fails_by_name_and_keeps_the_outputs(self, lab, outputs):
        before = lab.outputs()
        absent = {"name": "PROXY", "valueFrom": {"secretKeyRef": {"name": "absent", "key": "url"}}}
        lab.change(rancher={"readyTimeoutSeconds": 4, "values": {"extraEnv": [absent]}})
        layers = lab.run("up", *(["--layer", "rancher"] if self.environment != "dev" else []), status=1)
        assert "pod cattle-system/rancher-" in layers[self.stack("rancher")]["error"]
        assert 'secret "absent" not found' in layers[self.stack("rancher")]["error"]
        after = lab.outputs()
        assert after.pop("unfinishedParts")["rancher"]["result"] == "failed"
        del before["runFingerprints"], after["runFingerprints"]  # a failed run must not be skipped next time
        assert after == before

    def test_plain_pulumi_up_works_beside_a_helm_repository_with_no_cached_index(self, lab, outputs):
        environ = lab.sandbox.rehearsal(self.environment).environ
        assert "name: unrelated" in Path(environ["PULUMI_K8S_HELM_REPOSITORY_CONFIG_PATH"]).read_text()
        lab.change(rancher={"readyTimeoutSeconds": None, "values": None, "replicas": 2})
        lab.pulumi("up", "--yes", "--skip-preview", "-s", self.stack("rancher"))
        assert lab.get(self.management, "cattle-system", "deployment", "rancher")["status"]["readyReplicas"] == 2

    def test_plain_pulumi_refuses_a_stack_of_the_other_layout(self, lab, outputs):
        wrong = "dev.rancher" if self.environment == "dev" else "staging.database"
        lab.cli("sandbox", "run", "--", "cp", f"Pulumi.{self.environment}.yaml", "copy.yaml")
        lab.pulumi("stack", "init", wrong, "--no-select")
        done = lab.pulumi("preview", "-s", wrong, "--config-file", "copy.yaml", status=None)
        assert done.returncode != 0  # which status depends on the engine's version
        assert f"has no stack {wrong}" in done.stdout

    def test_a_second_cluster_is_added(self, lab, outputs):
        lab.change(downstream={"edge": {}}, gitops={"edge": lab.config["gitops"]["apps"]})
        layers = lab.run("up")
        assert {operation for one in layers.values() for operation in one["changes"]} == {"create"}
        assert lab.outputs()["kubeconfigs"].keys() == {"apps", "edge"}
        assert "flux2" in lab.releases(self.downstream("edge"), "flux-system")

    def test_it_is_removed_backwards_and_its_snapshots_stay(self, lab, outputs):
        s3, bucket = lab.aws("s3"), outputs["backupBucket"]
        s3.put_object(Bucket=bucket, Key="edge/snapshot", Body=b"etcd")
        lab.change(downstream={"edge": None}, gitops={"edge": None})
        progress = lab.cli("up", self.environment, "--sandbox", "--yes").stderr
        order = [f"deleted {name}\n" for name in ("gitops.edge.flux2", "downstream.edge.cluster", "backups.edge.key")]
        assert sorted(order, key=progress.index) == order
        assert [one["metadata"]["name"] for one in lab.rancher("provisioning.cattle.io.cluster")] == ["apps"]
        assert [user["UserName"] for user in lab.aws("iam").list_users()["Users"]] == [f"{self.management}-etcd-apps"]
        assert s3.get_object(Bucket=bucket, Key="edge/snapshot")["Body"].read() == b"etcd"
        assert "edge" not in json.dumps(lab.outputs()["backupFolders"])
        assert "edge" not in lab.pulumi("stack", "ls", "--json").stdout

    def test_destroy_leaves_nothing_but_the_server_and_agent_tokens(self, lab, outputs):
        if self.environment != "dev":
            refusal = lab.cli("destroy", self.environment, "--layer", "cluster", "--sandbox", "--yes", status=2)
            assert "still used by staging.rancher" in refusal.stderr
        assert {one["result"] for one in lab.run("destroy").values()} == {"succeeded"}
        assert lab.world.azure_resources() == []
        assert lab.world.clusters() == {}
        assert lab.aws("s3").list_buckets()["Buckets"] == lab.aws("iam").list_users()["Users"] == []
        kept = [parameter["Name"].split("/")[3:5] for parameter in lab.aws("ssm").describe_parameters()["Parameters"]]
        assert sorted(kept) == [[kind, name] for kind in ("agent-tokens", "server-tokens") for name in ("apps", "edge")]
        assert lab.aws("kms").list_keys()["Keys"] == []
        assert lab.outputs() == {}
