"""A first deployment takes over nothing, and neither it nor a paused one leaves a secret in the backend."""

import json
from contextlib import contextmanager

import pytest

from tests.support.canaries import forms_of
from tests.support.settings import SECRET, changed, on_existing_cluster, sample

pytestmark = pytest.mark.long

MANIFEST = "apiVersion: v1\nkind: Namespace\nmetadata: {name: cloud}\n"


@pytest.fixture(scope="module")
def lab(open_lab):
    config = on_existing_cluster(
        layout="split",
        versions={"rancherBackup": "109.0.1+up10.0.1"},
        rancher={"replicas": 1, "backup": {}},
        downstream={"apps": {"additionalManifest": MANIFEST}},
        backupAccessKey=SECRET,
        backupSecretKey=SECRET,
    )
    config["backups"] = {"kind": "existing", "endpoint": "s3.us-east-1.amazonaws.com", "bucket": "snapshots"}
    return open_lab("dev", changed(config, gitops={"local": sample()["gitops"]["apps"]}))


def refusal(lab, command="up"):
    done = lab.cli(command, "dev", "--sandbox", *(["--yes"] if command == "up" else []), status=2)
    return " ".join((done.stdout + done.stderr).split())


def stacks(lab):
    listed = json.loads(lab.pulumi("stack", "ls", "--all", "--json").stdout)
    return {stack["name"]: stack["resourceCount"] for stack in listed if stack.get("resourceCount")}


def live_secrets(lab):
    stored = lab.get("dev", "default", "secrets", "--all-namespaces")["items"]
    return {(one["metadata"]["namespace"], one["metadata"]["name"]): one.get("data") for one in stored}


def leaked(lab, *more):
    outputs = lab.outputs()
    secrets = [
        *more,
        outputs["adminPassword"],
        outputs["rancherToken"].partition(":")[2],
        outputs["joinCommands"]["apps"].partition("--token ")[2].split()[0],
        *outputs["backupAccessKeys"].values(),
        *outputs["backupSecretKeys"].values(),
        lab.secret("dev", "cattle-system", "tls-rancher-ingress")["tls.key"].splitlines()[1],
        lab.secret("dev", "flux-system", "flux-ssh")["identity"].splitlines()[3],
    ]
    stored = "".join(path.read_text() for path in (lab.sandbox.folder / "backend").rglob("*") if path.is_file())
    assert "cattle-system" in stored
    return [secret for secret in secrets if any(form in stored for form in forms_of(secret))]


@contextmanager
def project_named(lab, name):
    manifest = lab.folder / "Pulumi.yaml"
    before = manifest.read_text()
    manifest.write_text(before.replace("name: ranchstack", f"name: {name}"))
    yield
    manifest.write_text(before)


def test_a_cluster_that_runs_flux_is_refused_before_the_first_layer(lab):
    lab.sandbox.rehearsal("dev")
    lab.kubectl("dev", "create", "deployment", "gitops", "--image=ghcr.io/fluxcd/source-controller:v1.6.2")
    printed = refusal(lab)
    assert "already has Flux (Deployment default/gitops)" in printed
    assert "`gitops.local: flux-system/flux2` under `ranchstack:adopt`" in printed
    assert stacks(lab) == {}
    lab.kubectl("dev", "delete", "deployment", "gitops")


def test_a_paused_environment_has_no_secret_in_plain_text(lab):
    lab.world.withhold("nodes")
    lab.run("up", status=3)
    lab.world.withhold()
    assert leaked(lab) == []


def test_a_secret_manifest_updates_its_cluster_and_stays_secret(lab):
    lab.change(secretManifests=SECRET)
    steps = lab.run("up")["dev.downstream"]["steps"]
    assert [step["operation"] for step in steps if step["name"] == "downstream.apps.cluster"] == ["update"]
    [cluster] = lab.rancher("provisioning.cattle.io.cluster")
    manifest = cluster["spec"]["rkeConfig"]["additionalManifest"]
    assert manifest.startswith(MANIFEST)
    password = json.loads(manifest.splitlines()[-1])["stringData"]["password"]

    shown = [lab.pulumi("refresh", "-s", "dev.downstream", "--yes", "--diff").stdout]
    shown.append(lab.pulumi("preview", "-s", "dev.downstream", "--diff", "--show-sames", "--expect-no-changes").stdout)
    assert password not in "".join(shown)
    assert leaked(lab, password) == []


def test_a_renamed_project_changes_nothing_with_either_command(lab):
    before = live_secrets(lab)
    with project_named(lab, "renamed"):
        assert "the backend has this environment as ranchstack/dev" in refusal(lab)
        lab.pulumi("stack", "init", "dev.backups", "--no-select")
        done = lab.pulumi("up", "-s", "dev.backups", "--yes", "--config-file", "Pulumi.dev.yaml", status=None)
    printed = " ".join((done.stdout + done.stderr).split())
    assert done.returncode
    assert [title for title in ("Rancher", "rancher-backup", "Flux") if f"already has {title} (" not in printed] == []
    assert live_secrets(lab) == before


def test_a_first_run_that_was_killed_before_it_stored_outputs_continues(lab):
    state = json.loads(lab.pulumi("stack", "export", "-s", "dev.gitops.local").stdout)
    del state["deployment"]["resources"][0]["outputs"]
    (lab.folder / "state.json").write_text(json.dumps(state))
    lab.pulumi("stack", "import", "-s", "dev.gitops.local", "--file", str(lab.folder / "state.json"))
    lab.pulumi("up", "-s", "dev.gitops.local", "--yes")


def test_what_destroy_leaves_is_no_reason_to_refuse(lab):
    lab.run("destroy")
    assert ("cattle-system", "tls-ca") in live_secrets(lab)
    lab.run("preview")
