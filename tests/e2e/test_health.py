"""`up` and `status` report the parts of a platform that are broken by hand while its settings stay the same."""

import json

import pytest

from ranchstack.sandbox.world import IncompleteRepository
from tests.support.settings import SECRET, example, sample

pytestmark = pytest.mark.long

FLUX = "flux-system"


def platform():
    harness = example("harness")["gitops"]["local"]["harness"] | {"minReadySeconds": 0}
    return sample(
        "staging",
        promoteFrom=None,
        harnessToken=SECRET,
        versions={"rancherBackup": example("rancher-backup")["versions"]["rancherBackup"]},
        rancher={"backup": {}},
        gitops={"apps": {"harness": harness}},
    )


@pytest.fixture(scope="module")
def lab(open_lab):
    lab = open_lab("staging", platform())
    lab.run("up")
    return lab


def cluster_with(lab, namespace):
    [name] = [name for name in lab.world.clusters() if f"namespace/{namespace}\n" in namespaces(lab, name)]
    return name


def namespaces(lab, cluster):
    return lab.kubectl(cluster, "get", "namespaces", "--output=name")


def by_hand(lab, namespace, *command):
    lab.kubectl(cluster_with(lab, namespace), "--namespace", namespace, *command)


def problems(layers):
    return {layer["stack"]: "\n".join(layer["troubles"]) for layer in layers if layer["troubles"]}


def reported(lab):
    """Return the problems by stack. `up` must start no engine, and agree with `status`."""
    layers = lab.run("up", status=3).values()
    assert {(layer["result"], layer["attempts"]) for layer in layers} == {("unchanged", 0)}
    [status] = json.loads(lab.cli("status", "staging", "--sandbox", "--json", status=3).stdout)["environments"]
    assert problems(status["layers"]) == problems(layers)
    assert {layer["stack"] for layer in status["layers"] if not layer["healthy"]} == set(problems(layers))
    return problems(layers)


def repair(layer):
    return f"`ranchstack up staging --refresh --layer {layer}` repairs it."


def test_a_working_platform_is_skipped_and_has_no_problems(lab):
    layers = lab.run("up").values()
    assert [(layer["attempts"], layer["troubles"]) for layer in layers] == [(0, [])] * 5


def test_a_path_that_leaves_the_repository_is_reported_with_no_change_of_settings(lab):
    def reconcile(request):
        by_hand(
            lab, FLUX, "annotate", "--overwrite", "kustomization", FLUX, f"reconcile.fluxcd.io/requestedAt={request}"
        )
        by_hand(
            lab, FLUX, "wait", "kustomization", FLUX, f"--for=jsonpath={{.status.lastHandledReconcileAt}}={request}"
        )

    lab.world.faults(IncompleteRepository("path"))
    reconcile("gone")
    found = reported(lab)
    assert list(found) == ["staging.gitops.apps"]
    assert "is not Ready: kustomization path not found" in found["staging.gitops.apps"]
    lab.world.faults()
    reconcile("back")


def test_what_was_removed_or_stopped_is_named_with_the_command_that_repairs_it(lab):
    by_hand(lab, "cattle-system", "scale", "deployment", "rancher", "--replicas=1")
    by_hand(lab, "cattle-resources-system", "delete", "deployment", "rancher-backup")
    by_hand(lab, "traefik", "scale", "deployment", "traefik", "--replicas=1")
    by_hand(lab, "harness-delegate-ng", "scale", "deployment", "kubernetes-delegate", "--replicas=0")
    by_hand(lab, FLUX, "delete", "gitrepository", FLUX)
    by_hand(lab, FLUX, "patch", "kustomization", FLUX, "--type=merge", '--patch={"spec": {"suspend": true}}')
    by_hand(lab, FLUX, "delete", "deployment", "kustomize-controller")

    expected = {
        "cluster": ["Deployment traefik/traefik is scaled down to 1 of 2 replicas"],
        "rancher": [
            "Deployment cattle-system/rancher is scaled down to 1 of 3 replicas",
            "Deployment cattle-resources-system/rancher-backup is missing",
        ],
        "gitops.apps": [
            "Deployment harness-delegate-ng/kubernetes-delegate is scaled down to 0 of 1 replicas",
            "Deployment flux-system/kustomize-controller is missing",
            "GitRepository flux-system/flux-system is missing",
            "Kustomization flux-system/flux-system is suspended",
        ],
    }
    assert {stack: set(text.splitlines()) for stack, text in reported(lab).items()} == {
        f"staging.{layer}": {f"{layer}: {finding}. {repair(layer)}" for finding in findings}
        for layer, findings in expected.items()
    }


def test_the_commands_do_repair_it_and_report_nothing_stale(lab):
    for layer in ("cluster", "rancher", "gitops.apps"):
        assert problems(lab.run("up", "--refresh", "--layer", layer).values()) == {}
    assert problems(lab.run("up").values()) == {}


def test_without_ranchers_deployment_no_up_succeeds(lab):
    by_hand(lab, "cattle-system", "delete", "deployment", "rancher", "--cascade=foreground")
    missing = f"rancher: Deployment cattle-system/rancher is missing. {repair('rancher')}"

    found = reported(lab)
    assert missing in found["staging.rancher"]
    assert "could not be checked, because Rancher does not answer" in found["staging.gitops.apps"]

    forced = lab.run("up", "--force", "--layer", "rancher", status=1)["staging.rancher"]
    assert missing in forced["troubles"]
