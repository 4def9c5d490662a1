import json
import subprocess
import sys
import tomllib

import pytest
from typer.testing import CliRunner

from ranchstack.automation import Deployment
from ranchstack.cli.app import app
from tests.support.settings import ROOT, sample, write_project


def run(*args):
    return CliRunner().invoke(app, list(map(str, args)), catch_exceptions=False)


def test_a_new_project_passes_check_and_is_not_overwritten(tmp_path):
    folder = tmp_path / "My Platform"
    assert run("init", folder).exit_code == 0
    assert json.loads(run("-C", folder, "check", "prod", "--json").stdout)["ok"] is True
    (folder / "Pulumi.dev.yaml").write_text("mine")
    assert run("init", folder).exit_code == 2
    assert (folder / "Pulumi.dev.yaml").read_text() == "mine"


@pytest.mark.parametrize("command", [["check"], ["preview"], ["up", "--yes"], ["up", "--yes", "--sandbox"]])
def test_bad_settings_are_status_2_and_touch_nothing(tmp_path, monkeypatch, command):
    monkeypatch.setenv("RANCHSTACK_SANDBOX_DIR", str(tmp_path / "sandboxes"))
    write_project(tmp_path, dev=sample(layout="both", backups={"retention": 0}))
    before = sorted(tmp_path.rglob("*"))
    result = run("-C", tmp_path, *command, "dev", "--json")
    assert result.exit_code == 2
    assert [problem["setting"] for problem in json.loads(result.stdout)["problems"]] == ["layout", "backups.retention"]
    assert sorted(tmp_path.rglob("*")) == before


def test_a_missing_engine_is_explained(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    result = run("-C", write_project(tmp_path, dev=sample()), "up", "dev", "--yes")
    assert result.exit_code == 2
    assert "pulumi.com/docs/install" in result.stderr


def test_an_unknown_environment_lists_the_known_ones(tmp_path):
    result = run("-C", write_project(tmp_path, dev=sample()), "output", "prod")
    assert (result.exit_code, "here: dev" in result.stderr) == (2, True)


def test_help_does_not_import_pulumi():
    command = [sys.executable, "-X", "importtime", "-m", "ranchstack", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "typer" in done.stderr
    assert "pulumi" not in done.stderr


def test_check_leaves_no_event_loop_open(tmp_path):
    # Not through `main`, which leaves garbage uncollected and so would hide the warning.
    script = "from ranchstack.cli.app import app; app(['check', 'dev'])"
    command = [sys.executable, "-W", "always::ResourceWarning", "-c", script]
    done = subprocess.run(
        command, cwd=write_project(tmp_path, dev=sample()), capture_output=True, text=True, check=True
    )
    assert "event loop" not in done.stderr


def test_version_needs_no_command_and_no_project():
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    result = run("--version")
    assert (result.exit_code, result.stdout) == (0, f"ranchstack {declared}\n")


def test_the_list_of_outputs_leaves_out_internal_ones_which_json_and_a_key_still_give(tmp_path, monkeypatch):
    stored = {"rancherUrl": "https://rancher.example.com", "runFingerprints": "[secret]", "myOwn": "value"}
    monkeypatch.setattr(Deployment, "outputs", lambda self, layers=(), *, show_secrets=False: stored)
    (tmp_path / "pulumi").touch(mode=0o700)
    monkeypatch.setenv("PATH", str(tmp_path))
    output = ("-C", write_project(tmp_path, dev=sample()), "output", "dev")
    assert run(*output).stdout == "myOwn: value\nrancherUrl: https://rancher.example.com\n"
    assert run(*output, "runFingerprints").stdout == "[secret]\n"
    assert json.loads(run(*output, "--json").stdout) == stored
