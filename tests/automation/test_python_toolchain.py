import pytest

from ranchstack.automation import Project
from ranchstack.automation.python_toolchain import pin_to_pip
from ranchstack.cli.scaffold import project_files
from ranchstack.program.config.project import read_yaml
from tests.support.settings import ROOT

PIP = {"name": "python", "options": {"toolchain": "pip"}}
# As `init` of 0.2.0 wrote it.
RELEASED = """\
name: "platform"
description: A Rancher platform, from nothing to GitOps
runtime: python
config:
  # A default provider would use whichever cluster or account the shell points at.
  pulumi:disable-default-providers:
    value: ["*"]
"""


def lock_of(package):
    return f'[[package]]\nname = "{package}"\n'


def project_under(root, manifest, **locks):
    for tool, package in locks.items():
        (root / f"{tool}.lock").write_text(lock_of(package))
    (root / "infra" / "platform").mkdir(parents=True)
    (root / "infra" / "platform" / "Pulumi.yaml").write_text(manifest)
    return Project(root / "infra" / "platform")


@pytest.mark.parametrize("tool", ["uv", "poetry"])
def test_another_projects_lock_file_adds_pip_once_and_changes_nothing_else(tmp_path, tool):
    project = project_under(tmp_path, RELEASED, **{tool: "shop"})
    [warning] = pin_to_pip(project)
    assert str(tmp_path / f"{tool}.lock") in warning.message
    runtime = "runtime:\n  name: python\n  options:\n    toolchain: pip\n"
    assert (project.folder / "Pulumi.yaml").read_text() == RELEASED.replace("runtime: python\n", runtime)
    assert pin_to_pip(project) == []


def test_a_virtualenv_is_kept(tmp_path):
    project = project_under(tmp_path, "name: a\nruntime: {name: python, options: {virtualenv: .venv}}", uv="shop")
    pin_to_pip(project)
    assert project.manifest()["runtime"]["options"] == {"virtualenv": ".venv", "toolchain": "pip"}


@pytest.mark.parametrize(
    ("manifest", "locks"),
    [
        (RELEASED, {}),
        (RELEASED, {"uv": "ranchstack", "poetry": "shop"}),
        ("name: a\nruntime: {name: python, options: {toolchain: uv}}", {"uv": "shop"}),
    ],
    ids=["no-lock-file", "its-own-lock-file", "chosen-toolchain"],
)
def test_a_project_that_works_is_left_alone(tmp_path, manifest, locks):
    project = project_under(tmp_path, manifest, **locks)
    assert pin_to_pip(project) == []
    assert (project.folder / "Pulumi.yaml").read_text() == manifest


def test_everything_that_we_ship_names_pip(tmp_path):
    (tmp_path / "Pulumi.yaml").write_text(project_files("new")["Pulumi.yaml"])
    shipped = [tmp_path / "Pulumi.yaml", ROOT / "policies/PulumiPolicy.yaml", *ROOT.glob("examples/*/Pulumi.yaml")]
    assert [path for path in shipped if read_yaml(path)["runtime"] != PIP] == []
