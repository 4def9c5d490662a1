"""A saved plan is refused once anything that the program read for it has changed."""

import json

import pytest

from ranchstack.automation import Project, Refused, plans
from tests.support.settings import SECRET, sample, write_project


@pytest.fixture
def project(tmp_path):
    write_project(tmp_path, dev=sample(adminPassword=SECRET))
    for folder in ("extras", "venv"):
        (tmp_path / folder).mkdir()
    (tmp_path / "venv/pyvenv.cfg").touch()
    (tmp_path / "extras/sizes.py").write_text("SIZE = 1")
    (tmp_path / "__main__.py").write_text("import extras.sizes")
    plans.save(tmp_path / "plan.json", Project(tmp_path).load("dev"), [], {})
    return Project(tmp_path)


def load(project):
    return plans.SavedPlan.load(project.folder / "plan.json", project.load("dev"))


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("extras/sizes.py", "1", "2"),
        ("Pulumi.dev.yaml", "config:\n", "config:\n  mine:team: blue\n"),
        ("Pulumi.dev.yaml", "BBBB", "CCCC"),
        ("Pulumi.yaml", '"*"', "aws"),
    ],
    ids=["module", "other-namespace", "secret", "projects-config"],
)
def test_a_plan_is_refused_once_an_input_has_changed(project, name, old, new):
    file = project.folder / name
    file.write_text(file.read_text().replace(old, new))
    with pytest.raises(Refused, match="has changed since it was saved"):
        load(project)


def test_reports_and_installed_packages_do_not_outdate_a_plan(project):
    for name in ("summary.md", "venv/installed.py"):
        (project.folder / name).write_text("new")
    assert load(project).stacks == {}


def test_a_plan_that_recorded_only_its_settings_is_accepted(project):
    file = project.folder / "plan.json"
    file.write_text(json.dumps({key: value for key, value in json.loads(file.read_text()).items() if key != "inputs"}))
    assert load(project).stacks == {}


@pytest.mark.parametrize("text", ['{"format": 1}', '{"format": 2}', "[]", "plan"])
def test_a_file_that_is_not_a_plan_is_refused(project, text):
    (project.folder / "plan.json").write_text(text)
    with pytest.raises(Refused, match="is not a plan"):
        load(project)
