"""The objects of Helm releases are changed by hand in one stack, in the management cluster and downstream."""

import json

import pytest

from ranchstack.automation import Deployment, Project, Refused
from tests.support.settings import example, sample

pytestmark = pytest.mark.long

LOCAL, FLUX, BACKUP = "dev", "flux-system", "cattle-resources-system"
KUSTOMIZATION = "gitops.apps.flux2-sync/kustomization/flux-system"


@pytest.fixture(scope="module")
def lab(open_lab):
    dev = sample("dev")
    config = example("rancher-backup", disposable=True, downstream={"apps": {}}, gitops=dev["gitops"])
    config["versions"] |= {key: dev["versions"][key] for key in ("downstream", "flux")}
    lab = open_lab("dev", config)
    lab.run("up")
    [lab.apps] = lab.world.clusters().keys() - {LOCAL}
    return lab


def changes(layers):
    return {
        step["name"]: (step["operation"], {diff["path"]: (diff["old"], diff["new"]) for diff in step["diffs"]})
        for step in layers["dev"]["steps"]
    }


def patch(lab, cluster, namespace, subject, **fields):
    lab.kubectl(cluster, "-n", namespace, "patch", subject, "--type=merge", "--patch", json.dumps(fields))


def kustomization(lab):
    return lab.get(lab.apps, FLUX, "kustomization", FLUX)["spec"]


def revisions(lab):
    places = [(LOCAL, "cattle-system"), (LOCAL, BACKUP), (lab.apps, FLUX)]
    return {name: release["version"] for place in places for name, release in lab.releases(*place).items()}


def test_edited_and_deleted_objects_are_shown_with_their_values_and_repaired(lab):
    before = revisions(lab)
    patch(lab, lab.apps, FLUX, f"kustomization/{FLUX}", spec={"suspend": True, "path": "elsewhere"})
    lab.kubectl(lab.apps, "-n", FLUX, "delete", "deployment/kustomize-controller")
    patch(lab, LOCAL, BACKUP, "deployment/rancher-backup", spec={"replicas": 0})
    patch(lab, LOCAL, BACKUP, "secret/rancher-backup-s3", stringData={"folder": "typed-by-hand"})
    patch(lab, LOCAL, "cattle-system", "deployment/rancher", spec={"replicas": 1})
    expected = {
        "rancher.rancher/deployment/rancher": ("update", {"spec.replicas": (1, 3)}),
        "rancher.backup.rancher-backup/secret/rancher-backup-s3": ("update", {"data.folder": ("[secret]",) * 2}),
        "rancher.backup.rancher-backup/deployment/rancher-backup": ("update", {"spec.replicas": (0, 1)}),
        "gitops.apps.flux2/deployment/kustomize-controller": ("create", {}),
        KUSTOMIZATION: ("update", {"spec.path": ("elsewhere", "clusters/dev/apps"), "spec.suspend": (True, False)}),
    }

    assert changes(lab.run("drift", status=3)) == expected
    assert changes(lab.run("up", "--refresh")) == expected

    assert (kustomization(lab)["path"], kustomization(lab)["suspend"]) == ("clusters/dev/apps", False)
    assert lab.get(lab.apps, FLUX, "deployment/kustomize-controller")["status"]["readyReplicas"] == 1
    assert lab.secret(LOCAL, BACKUP, "rancher-backup-s3")["folder"] == "local-rancher"
    assert revisions(lab) == before


def test_with_rancher_gone_nothing_is_repaired_before_the_answer(lab):
    lab.kubectl(LOCAL, "-n", "cattle-system", "delete", "deployment/rancher")
    lab.kubectl(lab.apps, "-n", FLUX, "delete", f"kustomization/{FLUX}")
    rehearsal, asked = lab.sandbox.rehearsal("dev"), []

    with pytest.raises(Refused, match="declined"):
        Deployment(Project(rehearsal.folder), "dev", environ=rehearsal.environ).up(refresh=True, confirm=asked.append)

    assert [step.name for step in asked[0].layers[0].steps] == ["rancher.rancher/deployment/rancher"]
    assert not lab.get(LOCAL, "cattle-system", "deployments", "--selector", "app=rancher")["items"]


def test_rancher_is_repaired_first_and_then_what_depends_on_it(lab):
    assert changes(lab.run("up", "--refresh")) == {
        "rancher.rancher/deployment/rancher": ("create", {}),
        KUSTOMIZATION: ("create", {}),
    }


def test_an_edit_that_the_settings_take_over_is_not_undone_on_the_way(lab):
    patch(lab, lab.apps, FLUX, f"kustomization/{FLUX}", spec={"suspend": True, "interval": "9m"})
    lab.change(gitops={"apps": {"flux": {"interval": "9m"}}})

    assert changes(lab.run("up", "--refresh"))[KUSTOMIZATION] == ("update", {"spec.suspend": (True, False)})

    assert (kustomization(lab)["interval"], kustomization(lab)["suspend"]) == ("9m", False)
    assert changes(lab.run("drift")) == {}
    lab.assert_up_to_date()
