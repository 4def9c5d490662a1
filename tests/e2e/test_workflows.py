import subprocess

from typer.testing import CliRunner

from ranchstack.cli.app import app
from tests.support.linters import linters_path
from tests.support.settings import ROOT


def actionlint(folder):
    linted = subprocess.run(["actionlint"], cwd=folder, env={"PATH": linters_path()}, capture_output=True, text=True)
    return linted.returncode, linted.stdout


def test_this_repositorys_workflow_passes_actionlint():
    assert actionlint(ROOT) == (0, "")


def test_the_workflows_pass_actionlint_and_their_scripts_shellcheck(tmp_path):
    assert CliRunner().invoke(app, ["init", str(tmp_path), "--ci", "github"]).exit_code == 0
    subprocess.run(["git", "init", "--quiet", tmp_path], check=True)
    assert actionlint(tmp_path) == (0, "")
