from ranchstack.automation import Project
from ranchstack.program.guards.downstream import problems
from ranchstack.program.layers import StackId
from tests.support.settings import sample, write_project


def refused(folder, layer, **deployed):
    settings = Project(write_project(folder, dev=sample())).load("dev").settings
    return [problem.setting for problem in problems(settings, StackId("dev", layer), deployed)]


def test_rancher_does_not_pass_2_11_while_an_rke1_cluster_still_runs(tmp_path):
    assert refused(tmp_path, "rancher", downstreamKinds={"legacy": "rke1"}) == ["versions.rancher"]
    assert refused(tmp_path, "downstream", downstreamKinds={"legacy": "rke1"}) == []
