"""A protected environment shows what is refused, what consent allows, and what destroy keeps."""

import json
from types import SimpleNamespace

import pytest
from ruamel.yaml import YAML

from ranchstack.automation import Deployment, Project, RunOptions
from ranchstack.sandbox.world.aws.gateway import access_key_for
from tests.support.bare_engine import latest_in
from tests.support.canaries import forms_of
from tests.support.certificates import issue
from tests.support.settings import SECRET, sample, without_rancher_backup

CLUSTER = "prod"
HOST = "rancher.example.com"
CA = issue("company root")


def write_certificate(folder, ca=CA):
    leaf = issue("leaf", ca, hosts=["*.example.com"])
    (folder / "rancher.crt").write_text(leaf.pem + ca.pem)
    (folder / "rancher.key").write_text(leaf.key_pem())
    return leaf


@pytest.fixture(scope="module")
def lab(open_lab):
    config = sample(
        "prod",
        promoteFrom=None,
        gitops=None,
        kubeconfig=SECRET,
        adminPassword=SECRET,
        versions={"rancher": "2.13.8", "kubernetes": None},
        rancher={"tls": {"source": "supplied", "certificateFile": "rancher.crt", "keyFile": "rancher.key"}},
        downstream={"edge": {}},
    )
    lab = open_lab("prod", without_rancher_backup(config) | {"cluster": {"kind": "existing"}})
    write_certificate(lab.folder)
    lab.first_up = lab.cli("up", "prod", "--sandbox", "--yes", "--json")
    return lab


@pytest.fixture
def trying(lab):
    """Change settings for one test only."""
    with lab.changing():
        yield lab.change


def states(lab):
    """Return every stack's resources as the backend has them."""
    files = (lab.sandbox.folder / "backend").glob(".pulumi/stacks/*/*.json")
    return {path.stem: latest_in(json.loads(path.read_text())).get("resources") for path in files}


def refused(lab, *command):
    before = states(lab)
    done = lab.cli(*command, "prod", "--sandbox", "--yes", status=2)
    assert states(lab) == before
    return done.stdout + done.stderr


def test_no_secret_is_in_the_state_a_plan_a_report_or_the_debug_log(lab, tmp_path):
    outputs, plan = lab.outputs(), tmp_path / "plan.json"
    secrets = [
        outputs["adminPassword"],
        outputs["rancherToken"].partition(":")[2],
        outputs["backupSecretKeys"]["apps"],
        outputs["joinCommands"]["apps"],
        YAML(typ="safe").load(outputs["kubeconfig"])["users"][0]["user"]["token"],
        (lab.folder / "rancher.key").read_text().splitlines()[1],
        lab.secret(CLUSTER, "cattle-system", "bootstrap-secret")["bootstrapPassword"],
    ]
    logged = lab.pulumi("preview", "-s", "prod.rancher", "--diff", "--show-sames", "--debug", "--save-plan", str(plan))
    stored = [path for path in (lab.sandbox.folder / "backend").rglob("*") if path.is_file()]
    masked = lab.cli("output", "prod", "--sandbox")
    texts = [path.read_text() for path in [plan, *stored]]
    texts += [done.stdout + done.stderr + done.log for done in (lab.first_up, logged, masked)]
    assert "pulumi up" in lab.first_up.log
    assert "cattle-system" in "".join(texts)
    assert [secret for secret in secrets if any(form in text for form in forms_of(secret) for text in texts)] == []


def test_a_successful_up_ends_with_ranchers_address(lab):
    assert lab.first_up.stderr.endswith(f"\nRancher: https://{HOST}\n")


def test_secrets_and_files_are_read_alike_by_the_program_and_the_command(lab):
    assert {layer["attempts"] for layer in lab.run("up").values()} == {0}


def test_plain_pulumi_refuses_a_step_back_from_what_the_cluster_really_runs(lab):
    def run_image(tag):
        lab.kubectl(
            CLUSTER, "-n", "cattle-system", "set", "image", "deployment/rancher", f"rancher=rancher/rancher:{tag}"
        )

    before = lab.outputs("--layer", "rancher")
    run_image("v2.13.9")
    done = lab.pulumi("up", "--yes", "--skip-preview", "-s", "prod.rancher", status=255)
    run_image("v2.13.8")
    assert "rancher runs 2.13.9, and 2.13.8 would be a downgrade" in done.stdout
    assert lab.outputs("--layer", "rancher") == before


def test_a_renewed_leaf_updates_its_secret_and_a_rollback_goes_ahead_with_consent(lab):
    leaf = write_certificate(lab.folder)
    lab.change(versions={"rancher": "2.13.3"})
    [layer] = lab.run("up", "--layer", "rancher", "--allow", "rollback:rancher").values()
    assert {(step["operation"], step["name"]) for step in layer["steps"]} == {
        ("update", "rancher.tls-rancher-ingress"),
        ("update", "rancher.rancher"),
    }
    assert lab.secret(CLUSTER, "cattle-system", "tls-rancher-ingress")["tls.crt"] == leaf.pem


def test_the_engine_blocks_a_preview_on_a_policy_unless_it_is_exempt(lab, trying):
    trying(cluster={"serviceAccounts": {"ci": {"role": "cluster-admin"}}})
    [layer] = lab.run("preview", "--layer", "cluster", status=2).values()
    assert "policy no-cluster-admin-token" in layer["error"]
    exemption = {"rule": "no-cluster-admin-token", "reason": "It installs CRDs for us."}
    trying(policyExemptions=[*lab.config["policyExemptions"], exemption])
    assert lab.run("preview", "--layer", "cluster")["prod.cluster"]["result"] == "succeeded"


def test_credentials_for_another_account_are_refused(lab):
    rehearsal = lab.sandbox.rehearsal("prod")
    shell = rehearsal.environ | {"AWS_ACCESS_KEY_ID": access_key_for("999999999999"), "RANCHER_TOKEN_KEY": "ambient"}
    deployment = Deployment(Project(rehearsal.folder), "prod", environ=shell)
    report = deployment.preview(RunOptions(layers=["backups"], force=True))
    assert report.status == 2
    assert "account ID not allowed: 999999999999" in report.layers[0].error


def test_a_replacement_of_the_bucket_needs_consent(lab, trying):
    trying(backups={"bucket": "another-name"})
    assert "would replace Bucket ranchstack-prod-etcd-123456789012" in refused(lab, "up", "--layer", "backups")


class TestHarmfulChanges:
    """One preview and one `up` get a harmless change in the first layer, and harmful ones in later layers."""

    @pytest.fixture(scope="class")
    @classmethod
    def attempt(cls, lab):
        before = states(lab)
        with lab.changing(
            backups={"oldVersionDays": 40},
            versions={"rancher": "2.15.0"},
            rancher={"hostname": "new.example.com"},
            downstream={"edge": None},
        ):
            previewed, tried = (
                json.loads(lab.cli(*command, "prod", "--sandbox", "--json", status=2).stdout)
                for command in (["preview"], ["up", "--yes"])
            )
        return SimpleNamespace(previewed=previewed, tried=tried, changed_the_state=states(lab) != before)

    def test_a_skipped_minor_and_a_new_name_are_refused_before_an_earlier_layer_changes(self, lab, attempt):
        messages = "\n".join(problem["message"] for problem in attempt.tried["problems"])
        assert not attempt.changed_the_state
        assert f"{lab.config['versions']['rancher']} -> 2.14.x -> 2.15.0" in messages
        assert "--allow new-hostname" in messages

    def test_a_preview_shows_the_whole_plan_and_the_problems_that_up_has(self, attempt):
        assert attempt.previewed["problems"] == attempt.tried["problems"]
        settings = [problem["setting"] for problem in attempt.tried["problems"]]
        assert len({problem["message"] for problem in attempt.tried["problems"]}) == len(settings), "one is repeated"
        assert set(settings) == {"downstream.edge.cluster", "rancher.hostname", "versions.rancher"}
        steps = {step["name"]: step for layer in attempt.previewed["layers"] for step in layer["steps"]}
        assert steps["backups.expiry"]["operation"] == steps["rancher.rancher"]["operation"] == "update"
        assert steps["downstream.edge.cluster"]["needs"] == "downstream.edge.cluster"
        assert steps["backups.edge.key"]["operation"] == "delete"


def test_saying_disposable_lifts_nothing_and_consent_covers_only_the_cluster_that_it_names(lab, trying):
    trying(disposable=True, downstream={"edge": None, "apps": None})
    message = refused(lab, "up", "--allow", "downstream.edge.cluster")
    assert "--allow disposable" in message and "--allow downstream.apps.cluster" in message
    assert "--allow downstream.edge.cluster" not in message
    assert "--allow rancher.rancher" in refused(lab, "destroy")


def test_a_cluster_is_removed_by_name_and_the_rest_stay_protected(lab, trying):
    trying(downstream={"edge": None})
    lab.run("up", "--layer", "downstream", "--allow", "downstream.edge.cluster", "--allow", "downstream.apps.cluster")
    assert [one["metadata"]["name"] for one in lab.rancher("provisioning.cattle.io.cluster")] == ["apps"]
    assert [one["urn"].rpartition("::")[2] for one in states(lab)["prod.downstream"] if one.get("protect")] == [
        "downstream.apps.cluster"
    ]


@pytest.mark.step
def test_destroy_needs_consent_passes_finalizers_and_webhooks_and_keeps_the_backups(lab):
    s3, bucket = lab.aws("s3"), lab.outputs("--layer", "backups")["backupBucket"]
    for body in (b"old", b"new"):
        s3.put_object(Bucket=bucket, Key="apps/snapshot", Body=body)
    leave_what_rancher_leaves(lab)
    assert "--allow downstream.apps.cluster" in refused(lab, "destroy")
    lab.run("destroy", "--layer", "downstream", "--allow", "downstream.apps.cluster")
    assert "--allow rancher.rancher" in refused(lab, "destroy", "--layer", "rancher")

    layers = lab.run("destroy", "--allow", "rancher.rancher", "--allow", "no-backup:rancher")
    assert layers["prod.backups"]["kept"] == [f"backups.bucket: Bucket {bucket}"]
    assert "rancher.namespace: Namespace cattle-system" in layers["prod.rancher"]["kept"]
    assert len(s3.list_object_versions(Bucket=bucket, Prefix="apps/snapshot")["Versions"]) == 2
    for cluster in ("apps", "edge"):
        assert s3.list_objects_v2(Bucket=bucket, Prefix=f"{cluster}/on-demand-")["KeyCount"] == 1
    assert lab.aws("iam").list_users()["Users"] == []
    assert lab.releases(CLUSTER, "cattle-system") == lab.outputs() == {}


@pytest.mark.long
@pytest.mark.step
def test_up_works_again_over_what_was_kept(lab):
    lab.kubectl(CLUSTER, "delete", "validatingwebhookconfiguration", "rancher.cattle.io")
    lab.change(downstream={"edge": None}, disposable=True)
    layers = lab.run("up", "--allow", "disposable")
    assert "backups.bucket" not in [
        step["name"] for step in layers["prod.backups"]["steps"] if step["operation"] == "create"
    ]
    outputs = lab.outputs()
    assert lab.aws("s3").get_object(Bucket=outputs["backupBucket"], Key="apps/snapshot")["Body"].read() == b"new"
    assert outputs["kubeconfigs"].keys() == {"apps"}


@pytest.mark.long
@pytest.mark.step
def test_destroy_goes_by_the_file_where_that_is_stricter_than_the_state(lab, trying):
    trying(disposable=None)
    assert "--allow downstream.apps.cluster" in refused(lab, "destroy")


@pytest.mark.long
@pytest.mark.step
def test_an_environment_whose_cluster_is_gone_is_removed_with_its_versioned_bucket(lab):
    for stack in ("downstream", "rancher", "cluster"):
        lab.pulumi("stack", "rm", f"prod.{stack}", "--force", "--preserve-config", "--yes")
    lab.run("destroy")
    assert lab.aws("s3").list_buckets()["Buckets"] == []


def leave_what_rancher_leaves(lab):
    """Add finalizers that no controller will remove, and a webhook whose server is gone."""
    finalizer = json.dumps({"metadata": {"finalizers": ["controller.cattle.io/secrets-controller"]}})
    for target in ("namespace/cattle-system", "secret/tls-ca"):
        lab.kubectl(CLUSTER, "-n", "cattle-system", "patch", target, "--type", "merge", "--patch", finalizer)
    webhook = {
        "name": "rancher.cattle.io.secrets",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "clientConfig": {"service": {"namespace": "cattle-system", "name": "rancher-webhook"}},
        "objectSelector": {"matchExpressions": [{"key": "owner", "operator": "NotIn", "values": ["helm"]}]},
        "rules": [
            {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["DELETE"], "resources": ["secrets", "namespaces"]}
        ],
    }
    path = lab.folder / "webhook.json"
    kind = {"apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration"}
    path.write_text(json.dumps({**kind, "metadata": {"name": "rancher.cattle.io"}, "webhooks": [webhook]}))
    lab.kubectl(CLUSTER, "apply", "--filename", str(path))
