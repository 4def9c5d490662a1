"""In a protected environment, `up` and `destroy` do what their plan said."""

import json

import pytest

from ranchstack.automation import Deployment, Project, RunOptions
from tests.support.settings import changed, example, sample

pytestmark = pytest.mark.long

TEAM = {"group": "okta_group://team", "role": "cluster-member"}
CLUSTER = {"bindings": {"team": TEAM}, "extraArgs": {"kubelet": {"max-pods": 150}}}
DEV = sample("dev")


@pytest.fixture(scope="module")
def lab(open_lab):
    config = changed(
        example("existing-rancher", downstream=None, backups=None, backupAccessKey=None, backupSecretKey=None),
        layout="split",
        aws={"accountId": "123456789012"},
        versions={"flux": DEV["versions"]["flux"]},
        backups={"region": "us-east-1"},
        downstream={"apps": CLUSTER},
        gitops=DEV["gitops"],
    )
    lab = open_lab("prod", config)
    lab.run("up")
    return lab


def preview(lab, *args, status=0):
    return json.loads(lab.cli("preview", "prod", "--sandbox", "--json", *args, status=status).stdout)


def operations(layers):
    return {(one["stack"], step["name"], step["operation"]) for one in layers for step in one["steps"]}


def step_of(report, name):
    return next(step for layer in report["layers"] for step in layer["steps"] if step["name"] == name)


def assert_up_does(lab, plan, *args):
    done = lab.run("up", *args).values()
    assert operations(done) == operations(plan["layers"])
    assert [step for layer in done for step in layer["unapplied"]] == []


def clusters(lab):
    return {one["metadata"]["name"] for one in lab.rancher("provisioning.cattle.io.cluster")}


def test_a_changed_argument_is_the_only_diff(lab):
    lab.change(downstream={"apps": {"extraArgs": {"kubelet": {"max-pods": 15}}}})
    step = step_of(preview(lab, "--layer", "downstream"), "downstream.apps.cluster")
    lab.change(downstream={"apps": CLUSTER})
    path = "rkeConfig.machineGlobalConfig.kubelet-arg"
    assert step["diffs"] == [{"path": path, "old": "max-pods=150", "new": "max-pods=15"}]
    assert step["fields"] == [path]
    assert "restarts RKE2" in " ".join(step["effects"])


def test_adding_a_cluster(lab):
    lab.change(downstream={"edge": CLUSTER})
    plan = preview(lab)
    assert step_of(plan, "downstream.edge.cluster")["offline"]
    assert_up_does(lab, plan)
    assert clusters(lab) == {"apps", "edge"}


def test_renaming_a_cluster(lab):
    lab.change(downstream={"edge": None, "west": CLUSTER})
    plan = preview(lab, status=2)
    deletion = step_of(plan, "downstream.edge.cluster")
    assert (deletion["operation"], deletion["needs"]) == ("delete", "downstream.edge.cluster")
    assert_up_does(lab, plan, "--allow", "downstream.edge.cluster")
    assert clusters(lab) == {"apps", "west"}


def test_removing_a_cluster(lab):
    lab.change(downstream={"west": None})
    plan = preview(lab, status=2)
    assert step_of(plan, "backups.west.key")["operation"] == "delete"
    assert_up_does(lab, plan, "--allow", "downstream.west.cluster")
    assert clusters(lab) == {"apps"}


def test_a_removal_that_a_pause_delays_is_listed(lab):
    lab.world.withhold("nodes")
    lab.change(downstream={"apps": {"bindings": None}, "late": {}})
    layer = lab.run("up", status=3)["prod.downstream"]
    assert ("delete", "downstream.apps.binding.team") in [(one["operation"], one["name"]) for one in layer["unapplied"]]
    assert "team" in [one["name"] for one in lab.rancher("clusterRoleTemplateBinding")]
    lab.world.withhold()


def test_destroy(lab):
    rehearsal, plans = lab.sandbox.rehearsal("prod"), []
    deployment = Deployment(Project(rehearsal.folder), "prod", environ=rehearsal.environ)
    allow = ["downstream.apps.cluster", "downstream.late.cluster"]
    report = deployment.destroy(RunOptions(allow=allow), confirm=lambda plan: plans.append(plan.to_json()) or True)
    [plan], done = plans, report.to_json()

    assert report.ok and clusters(lab) == set()
    assert operations(done["layers"]) == operations(plan["layers"])
    assert step_of(plan, "downstream.apps.server-token.1")["operation"] == "forget"
    kept = {text.partition(":")[0] for layer in done["layers"] for text in layer["kept"]}
    assert kept == {text.partition(":")[0] for layer in plan["layers"] for text in layer["kept"]}
    assert "backups.bucket" in kept and "gitops.apps.namespace" not in kept
