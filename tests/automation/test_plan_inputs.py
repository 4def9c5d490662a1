"""A saved plan is refused once anything that the program read for it has changed."""

from datetime import UTC, datetime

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
    plans.save(tmp_path / "plan.json", Project(tmp_path).load("dev"), [], datetime.now(UTC))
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
        ("Pulumi.dev.yaml", "config:\n", "config:\n  ranchstack:rollout: {maxParallel: 77}\n"),
    ],
    ids=["module", "other-namespace", "secret", "projects-config", "rollout"],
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


@pytest.mark.parametrize("text", ['{"format": 1}', '{"format": 2}', '{"format": 3}', "[]", "plan"])
def test_a_file_that_is_not_a_plan_is_refused(project, text):
    (project.folder / "plan.json").write_text(text)
    with pytest.raises(Refused, match="is not a plan"):
        load(project)
