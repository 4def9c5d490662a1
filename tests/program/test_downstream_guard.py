from ranchstack.automation import Project
from ranchstack.program.layers.rancher.guards import rke1_problems
from tests.support.settings import sample, write_project


def refused(folder, **deployed):
    settings = Project(write_project(folder, dev=sample())).load("dev").settings
    return [problem.setting for problem in rke1_problems(settings, deployed)]


def test_rancher_does_not_pass_2_11_while_an_rke1_cluster_still_runs(tmp_path):
    assert refused(tmp_path, downstreamKinds={"legacy": "rke1"}) == ["versions.rancher"]
    assert refused(tmp_path, downstreamKinds={"apps": "rke2"}) == []
