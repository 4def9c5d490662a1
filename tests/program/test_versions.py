import pytest

from ranchstack.automation import Project
from ranchstack.program.stacks import StackId
from ranchstack.program.versions.guards import intermediate_conflicts, steps
from ranchstack.program.versions.sets import wanted
from tests.support.checks import checked, problems
from tests.support.settings import sample, write_project

DEV = StackId("dev")


def settings_with(folder, **versions):
    versions = {"kubernetes": "1.34.9"} | versions
    return Project(write_project(folder, dev=sample(versions=versions))).load("dev").settings


@pytest.mark.parametrize(
    ("versions", "setting", "words"),
    [
        (
            {"kubernetes": "1.36.1"},
            "versions.kubernetes",
            "Rancher 2.14.3 supports Kubernetes 1.33 to 1.35, not 1.36.1",
        ),
        ({"kubernetes": "1.32"}, "versions.kubernetes", "1.33 to 1.35, not 1.32"),
        ({"downstream": "v1.36.1+rke2r1"}, "versions.downstream", "Change this or versions.rancher"),
        (
            {"rancher": "2.13.3", "kubernetes": "1.34", "downstream": "v1.32.9+rke2r1"},
            "versions.downstream",
            "Flux 2 chart 2.18.3",
        ),
        ({"rancher": "2.7.9"}, "versions.rancher", "Use 2.8 or later"),
    ],
)
def test_check_refuses_an_unsupported_pair(tmp_path, versions, setting, words):
    found = problems(tmp_path, sample(versions=versions))
    assert found.keys() == {setting}
    assert words in found[setting]


def test_a_version_newer_than_the_table_warns_and_goes_on(tmp_path):
    report = checked(tmp_path, sample(versions={"rancher": "2.30.0", "kubernetes": "1.50.0"}))
    assert report.ok
    assert {"versions.rancher", "versions.kubernetes"} <= {warning.setting for warning in report.warnings}


@pytest.mark.parametrize(
    ("key", "before", "words"),
    [
        ("rancher", "2.14.3", None),
        ("rancher", "2.13.8", None),
        ("rancher", "2.11.3", "2.11.3 -> 2.12.x -> 2.13.x -> 2.14.3"),
        ("rancher", "2.14.10", "--allow rollback:rancher"),
        ("kubernetes", "1.34", None),
        ("kubernetes", "1.35", "would be a downgrade"),
        ("kubernetes", "1.32.9", "1.32.9 -> 1.33.x -> 1.34.9"),
        ("downstream.apps", "v1.35.1+rke2r1", "--allow rollback:downstream.apps"),
        ("flux.apps", "2.19.0", "would be a downgrade"),
    ],
)
def test_a_downgrade_or_a_skipped_minor_is_refused(tmp_path, key, before, words):
    messages = [problem.message for problem in steps(settings_with(tmp_path), DEV, {key: before}, ())]
    assert [words in message for message in messages] == ([True] if words else [])


def test_consent_covers_only_the_rollback_that_it_names(tmp_path):
    running = {"rancher": "2.15.0", "kubernetes": "1.35.1"}
    [problem] = steps(settings_with(tmp_path), DEV, running, {"rollback:rancher"})
    assert problem.setting == "versions.kubernetes"


def test_kubernetes_may_not_move_before_rancher_can_run_on_it(tmp_path):
    settings = settings_with(tmp_path, kubernetes="1.35.6")
    running = wanted(settings) | {"kubernetes": "1.34.9", "rancher": "2.13.8"}
    for stack in (DEV, StackId("dev", "cluster")):
        [problem] = intermediate_conflicts(settings, stack, running, upstream_goes_first=True)
        assert (
            "set versions.rancher to 2.14.3 with this still at 1.34.9 and run `up`; then set this to 1.35.6"
            in problem.message
        )


def test_rancher_may_not_leave_a_downstream_cluster_behind(tmp_path):
    settings = settings_with(tmp_path, downstream="v1.33.12+rke2r1")
    running = wanted(settings) | {"rancher": "2.13.8", "downstream.apps": "v1.32.9+rke2r1"}
    [problem] = intermediate_conflicts(settings, StackId("dev", "rancher"), running, upstream_goes_first=True)
    assert "set versions.downstream to v1.33.12+rke2r1" in problem.message


def test_a_cluster_may_follow_rancher_in_one_run_but_not_overtake_it(tmp_path):
    settings, stack = settings_with(tmp_path, downstream="v1.35.6+rke2r1"), StackId("dev", "downstream")
    running = wanted(settings) | {"rancher": "2.13.8", "downstream.apps": "v1.34.9+rke2r1"}
    assert list(intermediate_conflicts(settings, stack, running, upstream_goes_first=True)) == []
    assert [one.setting for one in intermediate_conflicts(settings, stack, running, upstream_goes_first=False)] == [
        "versions.downstream"
    ]
