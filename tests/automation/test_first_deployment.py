"""Before a first deployment, the backend is searched for the same environment under another name."""

import json

import pytest

from ranchstack.automation import Project, first_deployment
from ranchstack.automation.first_deployment import OtherEnvironment, is_same_environment
from ranchstack.automation.pulumi_cli.engine import Engine
from tests.support.bare_engine import BareEngine
from tests.support.settings import changed, example, on_existing_cluster, write_project

CONFIG = on_existing_cluster(backups=None)
URL = f"https://{CONFIG['rancher']['hostname']}"
INSTALLED, USED = {"ranchstack:index:Rancher"}, {"ranchstack:index:Rke2Cluster"}
NO_RANCHER, ON_EXISTING = example("harness"), example("existing-rancher", rancher={"url": URL})


def other(name="old/dev", types=INSTALLED, key="ours", **outputs):
    return OtherEnvironment(*name.split("/"), types, outputs, {key})


@pytest.mark.parametrize(
    ("config", "found", "same"),
    [
        pytest.param(CONFIG, other(rancherUrl=URL, key="theirs"), True, id="renamed project"),
        pytest.param(CONFIG, other("ranchstack/prod", rancherUrl=URL), True, id="copied file"),
        pytest.param(CONFIG, other(rancherUrl="https://elsewhere"), False, id="another Rancher"),
        pytest.param(CONFIG, other(types=USED, rancherUrl=URL, clusterIds={"b": "c"}), False, id="uses our Rancher"),
        pytest.param(CONFIG, other(types={"aws:s3/bucket:Bucket"}), False, id="another program"),
        pytest.param(ON_EXISTING, other(types=USED, rancherUrl=URL, clusterIds={"apps": "c"}), True, id="same cluster"),
        pytest.param(ON_EXISTING, other(rancherUrl=URL), False, id="shared Rancher"),
        pytest.param(NO_RANCHER, other(), True, id="same key"),
        pytest.param(NO_RANCHER, other(key="theirs"), False, id="another key"),
        pytest.param(NO_RANCHER, other("ranchstack/gone"), True, id="renamed file"),
        pytest.param(NO_RANCHER, other("ranchstack/prod"), False, id="sibling under one key"),
    ],
)
def test_an_environment_is_recognized_by_its_rancher_or_else_by_its_key(tmp_path, config, found, same):
    write_project(tmp_path, dev=config, prod=config)
    with (tmp_path / "Pulumi.dev.yaml").open("a") as file:
        file.write("encryptionsalt: ours\n")
    assert is_same_environment(Project(tmp_path).load("dev"), found) is same


@pytest.mark.e2e
def test_a_renamed_project_is_refused_until_it_adopts_or_is_declared_separate(tmp_path):
    project = BareEngine(tmp_path, dev=CONFIG)
    project.pulumi("stack", "init", "dev.rancher", "--no-select")
    prefix, outputs = "urn:pulumi:dev.rancher::ranchstack", {"rancherUrl": URL, "adopted": {"backups.bucket": "b"}}
    resources = [
        {"urn": f"{prefix}::pulumi:pulumi:Stack::ranchstack-dev", "type": "pulumi:pulumi:Stack", "outputs": outputs},
        {"urn": f"{prefix}::ranchstack:index:Rancher::rancher", "type": "ranchstack:index:Rancher"},
    ]
    state = {"version": 3, "deployment": {"resources": resources}}
    project.pulumi("stack", "import", "--stack", "dev.rancher", input=json.dumps(state))

    def renamed(allow=(), **changes):
        write_project(project.folder, dev=changed(CONFIG, **changes))
        (project.folder / "Pulumi.yaml").write_text("name: platform\nruntime: python\n")
        return first_deployment.problems(Project(project.folder).load("dev"), Engine(project.environ), allow)

    assert renamed(allow=["separate:ranchstack/dev"]) == renamed(adopt={"rancher": "cattle-system/rancher"}) == []
    assert renamed(adopt={"backups.bucket": "b"}) == renamed()
    before = sorted(project.backend.rglob("*"))
    [problem] = project.cli("up", "dev", "--yes", status=2)["problems"]
    assert "set `name: ranchstack` again" in problem["message"] and "`adopt`" in problem["message"]
    assert sorted(project.backend.rglob("*")) == before
