import subprocess

from ruamel.yaml import YAML
from typer.testing import CliRunner

from ranchstack.cli.app import app
from tests.support.linters import linters_path
from tests.support.settings import ROOT


def actionlint(folder):
    linted = subprocess.run(["actionlint"], cwd=folder, env={"PATH": linters_path()}, capture_output=True, text=True)
    return linted.returncode, linted.stdout


def test_this_repositorys_workflow_passes_actionlint():
    assert actionlint(ROOT) == (0, "")


def test_the_workflows_pass_actionlint_and_deploy_layer_by_layer(tmp_path):
    assert CliRunner().invoke(app, ["init", str(tmp_path), "--ci", "github"]).exit_code == 0
    subprocess.run(["git", "init", "--quiet", tmp_path], check=True)
    assert actionlint(tmp_path) == (0, "")

    deploy = YAML(typ="safe").load(tmp_path / ".github/workflows/ranchstack-deploy-prod.yml")
    assert {name: job.get("needs") for name, job in deploy["jobs"].items()} == {
        "backups": None,
        "cluster": None,
        "rancher": ["cluster", "backups"],
        "downstream": ["rancher", "backups"],
        "gitops": ["downstream"],
    }
    assert all(job["permissions"]["id-token"] == "write" for job in deploy["jobs"].values())
