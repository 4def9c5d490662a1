"""In a protected environment, `up` and `destroy` do what their plan said, and a saved plan does the everyday work."""

import json

import pytest

from ranchstack.automation import Deployment, Project, RunOptions
from ranchstack.components.downstream.kubeconfig import token_in
from ranchstack.components.rancher.tokens import name_of
from tests.support.canaries import forms_of
from tests.support.rancher_requests import client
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
    apply(lab, save(lab))
    return lab


def preview(lab, *args, status=0):
    return json.loads(lab.cli("preview", "prod", "--sandbox", "--json", *args, status=status).stdout)


def save(lab, *args):
    return preview(lab, "--save-plan", str(lab.folder / "plan.json"), *args)


def up_with_plan(lab, *args, status=0):
    layers = lab.run("up", "--plan", str(lab.folder / "plan.json"), *args, status=status)
    assert [text for layer in layers.values() for text in layer["warnings"] if "not in the plan" in text] == []
    return layers


def apply(lab, plan, *args):
    assert operations(up_with_plan(lab, *args).values()) == operations(plan["layers"])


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


def test_a_plan_with_nothing_to_change_starts_no_engine(lab):
    assert {layer["attempts"] for layer in [*save(lab)["layers"], *up_with_plan(lab).values()]} == {0}


def test_a_changed_argument_is_the_only_diff(lab):
    lab.change(downstream={"apps": {"extraArgs": {"kubelet": {"max-pods": 15}}}})
    step = step_of(preview(lab, "--layer", "downstream"), "downstream.apps.cluster")
    lab.change(downstream={"apps": CLUSTER})
    path = "rkeConfig.machineGlobalConfig.kubelet-arg"
    assert step["diffs"] == [{"path": path, "old": "max-pods=150", "new": "max-pods=15"}]
    assert step["fields"] == [path]
    assert "restarts RKE2" in " ".join(step["effects"])


def test_one_plan_adds_a_cluster_with_its_flux(lab):
    lab.change(downstream={"edge": CLUSTER | {"wave": 2}}, gitops={"edge": DEV["gitops"]["apps"]})
    plan = save(lab)
    assert step_of(plan, "downstream.edge.cluster")["offline"] and step_of(plan, "gitops.edge.flux2")["offline"]
    apply(lab, plan)
    assert clusters(lab) == {"apps", "edge"}


def test_a_plan_stops_after_a_wave_and_is_resumed_for_one_cluster(lab):
    restart = {"extraArgs": {"kubelet": {"max-pods": 120}}}
    lab.change(downstream={"apps": restart | {"wave": 1}, "edge": restart})
    save(lab)
    for name, args in {"apps": ("--wave", "1"), "edge": ("--layer", "downstream.edge")}.items():
        done = operations(up_with_plan(lab, *args).values())
        assert done == {("prod.downstream", f"downstream.{name}.cluster", "update")}


def test_a_plan_renews_a_token_and_flux_gets_the_new_one(lab):
    before = lab.outputs()
    old = token_in(before["kubeconfigs"]["apps"])
    with client(lab, before) as rancher:
        rancher.delete(f"/v3/tokens/{name_of(old)}").raise_for_status()
    renewal = ("prod.downstream", "downstream.apps.kubeconfig-token", "replace")
    assert operations(save(lab, "--force")["layers"]) == {renewal}
    done = operations(up_with_plan(lab, "--force").values())
    assert done == {renewal, ("prod.gitops.apps", "gitops.apps.kubernetes", "update")}
    assert token_in(lab.outputs()["kubeconfigs"]["apps"]) != old


def test_what_an_upstream_change_causes_waits_for_the_next_plan(lab):
    state = json.loads(lab.pulumi("stack", "export", "-s", "prod.backups").stdout)["deployment"]["resources"]
    [key] = [one["urn"] for one in state if one["urn"].endswith("::backups.edge.key")]
    lab.pulumi("state", "delete", "-s", "prod.backups", "--yes", key)
    creation = {("prod.backups", "backups.edge.key", "create")}
    assert operations(save(lab)["layers"]) == creation
    layers = up_with_plan(lab, status=3)
    assert operations(layers.values()) == creation
    assert "not in the plan: update downstream.edge." in layers["prod.downstream"]["error"]
    refused = lab.cli("up", "prod", "--sandbox", "--yes", "--plan", str(lab.folder / "plan.json"), status=2)
    assert "downstream.edge." in refused.stderr

    plan, text = save(lab), (lab.folder / "plan.json").read_text()
    assert "[secret]" in text and "ciphertext" not in text
    assert [form for form in forms_of(lab.outputs()["backupSecretKeys"]["edge"]) if form in text] == []
    apply(lab, plan)


def test_renaming_a_cluster(lab):
    lab.change(downstream={"edge": None, "west": CLUSTER}, gitops={"edge": None})
    plan = preview(lab, status=2)
    deletion = step_of(plan, "downstream.edge.cluster")
    assert (deletion["operation"], deletion["needs"]) == ("delete", "downstream.edge.cluster")
    assert_up_does(lab, plan, "--allow", "downstream.edge.cluster")
    assert clusters(lab) == {"apps", "west"}


def test_one_plan_removes_a_cluster_and_then_its_key(lab):
    lab.change(downstream={"west": None})
    plan = save(lab, "--allow", "downstream.west.cluster")
    assert step_of(plan, "backups.west.key")["operation"] == "delete"
    apply(lab, plan, "--allow", "downstream.west.cluster")
    assert clusters(lab) == {"apps"}


def test_a_cluster_that_waits_keeps_no_change_out_of_a_plan_and_the_same_plan_finishes_it(lab):
    lab.world.withhold("nodes:late")
    lab.change(downstream={"late": {}})
    save(lab)
    up_with_plan(lab, status=3)

    lab.change(downstream={"apps": {"bindings": None}})
    save(lab)
    up_with_plan(lab, status=3)
    assert "team" not in [one["name"] for one in lab.rancher("clusterRoleTemplateBinding")]

    lab.world.withhold()
    up_with_plan(lab)
    assert "late" in lab.outputs()["kubeconfigs"]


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
