"""Two names in the settings never become one name in a cloud or in Rancher."""

import asyncio
from types import SimpleNamespace

import pytest

from ranchstack.automation import Project, Refused
from ranchstack.program.layers.backups import build as backups
from ranchstack.program.stacks import Part
from tests.support.checks import problems
from tests.support.settings import changed, example, sample, write_project


@pytest.mark.parametrize(
    ("clusters", "refused"),
    [({"eu-apps": {}, "eu--apps": {}}, "eu--apps"), ({"local--rancher": {}}, "local--rancher")],
)
def test_two_clusters_cannot_share_an_iam_user(tmp_path, clusters, refused):
    [(setting, message)] = problems(tmp_path, sample("prod", downstream=clusters)).items()
    assert setting in (f"downstream.{refused}", "downstream.eu-apps") and "IAM user" in message


def test_clusters_that_get_no_user_may_have_such_names(tmp_path):
    assert problems(tmp_path, example("existing-rancher", downstream={"eu-apps": {}, "eu--apps": {}})) == {}


def test_a_cluster_cannot_take_the_user_of_one_that_the_same_run_removes(tmp_path):
    environment = Project(write_project(tmp_path, dev=sample(downstream={"eu--apps": {}}))).load("dev")
    previous = SimpleNamespace(values={"backupFolders": {"apps": "apps", "eu-apps": "eu-apps"}})
    with (
        asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner,
        pytest.raises(Refused, match=r"downstream\.eu--apps: its IAM user"),
    ):
        runner.run(backups.build(SimpleNamespace(environment=environment, previous=previous), Part("backups")))


def test_two_pools_cannot_share_a_machine_deployment(tmp_path):
    nodes = example("machine-pools")["downstream"]["batch"]["nodes"]
    clusters = {"batch": {"nodes": changed(nodes, pools={"eu-workers": {"roles": ["worker"]}})}}
    config = example("machine-pools", downstream={**clusters, "batch-eu": {"nodes": nodes}})
    assert list(problems(tmp_path, config)) == ["downstream.batch-eu.nodes.pools.workers"]
