"""Rancher 2.14 cannot go back to 2.13 while it is installed."""

import pytest

from ranchstack.automation import Project
from ranchstack.program.stacks import StackId
from ranchstack.program.versions import guards as versions
from tests.support.settings import example, write_project


@pytest.mark.parametrize(
    ("wanted", "installed", "refused"),
    [
        pytest.param("2.13.8", ["2.14.3"], True, id="in-place"),
        pytest.param("2.13.8", None, False, id="after-the-cleanup"),
        pytest.param("2.13.8", ["2.13.8"], False, id="after-an-etcd-restore"),
        pytest.param("2.14.1", ["2.14.3"], False, id="within-the-minor"),
    ],
)
def test_consent_is_not_enough_to_take_rancher_back_to_2_13_in_place(tmp_path, wanted, installed, refused):
    config = example("rancher-backup", rancher={"backup": None}, versions={"rancher": wanted, "rancherBackup": None})
    settings = Project(write_project(tmp_path, dev=config)).load("dev").settings
    reported = {"rancher": installed} if installed else {}
    found = versions.steps(settings, StackId("dev"), {"rancher": "2.14.3"}, {"rollback:rancher"}, reported)
    assert [problem.setting for problem in found] == (["versions.rancher"] if refused else [])
