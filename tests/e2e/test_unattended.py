"""As in CI, separate checkouts share only an S3 backend, and meet faults, timeouts and reviewed plans."""

import json
import shutil
import signal
import subprocess
import sys

import pytest
from ruamel.yaml import YAML

from ranchstack.sandbox.world import FailingRequests
from tests.support.settings import on_existing_cluster

CHARTS = "releases.rancher.com"
ABSENT_SECRET = {"extraEnv": [{"name": "PROXY", "valueFrom": {"secretKeyRef": {"name": "absent", "key": "url"}}}]}


@pytest.fixture(scope="module")
def lab(open_lab):
    lab = open_lab("staging", on_existing_cluster("staging", promoteFrom=None, backups=None, downstream=None))
    lab.sandbox.rehearsal("staging")
    lab.aws("s3").create_bucket(Bucket="state")
    return lab


@pytest.fixture
def job(lab, tmp_path_factory):
    """Start a command in a new checkout, with a new home and no --sandbox."""

    def start(*args):
        rehearsal, checkout = lab.sandbox.rehearsal("staging"), tmp_path_factory.mktemp("checkout")
        for name in ("Pulumi.yaml", "Pulumi.staging.yaml", "__main__.py"):
            shutil.copy(rehearsal.folder / name, checkout)
        environ = rehearsal.environ | {
            "HOME": str(checkout),
            "PULUMI_BACKEND_URL": "s3://state?region=us-east-1",
            "PULUMI_CONFIG_PASSPHRASE": "another environment's",
            "RANCHSTACK_PASSPHRASE_STAGING": rehearsal.environ["PULUMI_CONFIG_PASSPHRASE"],
        }
        command = [sys.executable, "-m", "ranchstack", args[0], "staging", "--json", *map(str, args[1:])]
        process = subprocess.Popen(
            command, cwd=checkout, env=environ, text=True, stdout=subprocess.PIPE, stderr=subprocess.PIPE
        )
        process.checkout = checkout
        return process

    return start


def finish(process, status=0):
    stdout, stderr = process.communicate(timeout=600)
    assert process.returncode == status, stderr
    return json.loads(stdout)


def rancher_layer(job, *args, status=0):
    [layer] = finish(job("up", "--yes", "--layer", "rancher", *args), status)["layers"]
    return layer


def test_one_checkout_deploys_a_layer_and_leaves_the_key_alone(lab, job):
    process = job("up", "--yes", "--layer", "cluster")
    before = YAML(typ="safe").load(process.checkout / "Pulumi.staging.yaml")
    finish(process)
    assert YAML(typ="safe").load(process.checkout / "Pulumi.staging.yaml") == before
    keys = [one["Key"] for one in lab.aws("s3").list_objects_v2(Bucket="state")["Contents"]]
    assert ".pulumi/stacks/ranchstack/staging.cluster.json" in keys


def test_a_fresh_checkout_skips_that_layer_unless_forced(job):
    assert finish(job("up", "--yes", "--layer", "cluster"))["layers"][0]["attempts"] == 0
    assert finish(job("preview", "--force", "--layer", "cluster"))["layers"][0]["attempts"] == 1


def test_a_permanent_fault_is_not_retried(lab, job):
    lab.world.faults(FailingRequests(CHARTS, status=403, times=None))
    layer = rancher_layer(job, status=1)
    assert (layer["result"], layer["attempts"]) == ("failed", 1)
    assert "403" in layer["error"]


def test_a_transient_fault_is_retried(lab, job):
    lab.world.faults(FailingRequests(CHARTS, status=503, times=1))
    [layer] = finish(job("preview", "--layer", "rancher"))["layers"]
    assert (layer["result"], layer["attempts"]) == ("succeeded", 2)


def test_another_checkout_applies_a_reviewed_plan_and_no_other(lab, job, tmp_path):
    plan, summary = tmp_path / "plan.json", tmp_path / "summary.md"
    lab.world.faults()
    rancher_layer(job)
    lab.change(rancher={"replicas": 2})
    finish(job("preview", "--layer", "rancher", "--save-plan", plan, "--markdown", summary))
    assert "~ rancher.rancher (Release)\n    values.replicas   3 -> 2" in summary.read_text()

    lab.change(rancher={"replicas": 1})
    assert "settings have changed" in finish(job("up", "--yes", "--plan", plan), status=2)["problems"][0]["message"]
    lab.change(rancher={"replicas": 2})
    assert rancher_layer(job, "--plan", plan)["changes"] == {"update": 1}
    assert lab.releases("staging", "cattle-system")["rancher"]["config"]["replicas"] == 2


def test_sigterm_and_a_deadline_stop_the_engine_and_leave_no_lock(lab, job):
    lab.change(rancher={"values": ABSENT_SECRET})
    process = job("up", "--yes", "--layer", "rancher")
    assert any("Checking that Rancher's pods" in line for line in process.stderr)
    process.send_signal(signal.SIGTERM)
    assert finish(process, status=1)["layers"][0]["error"] == "The run was interrupted."

    # That this gets as far as its deadline shows that the first left no lock.
    assert "timed out after 3 s" in rancher_layer(job, "--timeout", 3, status=1)["error"]
    assert finish(job("recover"))["findings"] == []
