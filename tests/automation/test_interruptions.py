"""No run that was stopped reports success, even when the engine exits with 0."""

import json
import signal
import subprocess
import sys
import time
from types import SimpleNamespace

import pytest

from ranchstack.automation import EngineError, LayerReport, Observer, Project, Report, Result, RunOptions
from ranchstack.automation.drift import drifted
from ranchstack.automation.leftovers import require_destroyed
from ranchstack.automation.pulumi_cli.backend import Backend
from ranchstack.automation.pulumi_cli.engine import Engine
from ranchstack.automation.report import Step
from ranchstack.automation.runner import Runner
from ranchstack.program.stacks import StackId
from tests.support.settings import sample, write_project

DEV = StackId("dev")
# Its runs wait for SIGINT and then exit with 0, as the engine does among its deletions.
CLI = """\
import json, os, pathlib, signal, sys, time
args = sys.argv[2:]
if args == ["version"]:
    print("v3.125.0")
elif args[:2] == ["stack", "export"]:
    print(json.dumps({"deployment": None}))
elif args[:2] == ["stack", "ls"]:
    pathlib.Path("began").touch()
    time.sleep(2)
    print("[]", flush=True)
    pathlib.Path("ended").touch()
else:
    log = next(arg.rpartition("=")[2] for arg in args if "eventlog" in arg)
    pathlib.Path(log).write_text(json.dumps({"sequence": 0, "timestamp": 0, "cancelEvent": {}}) + "\\n")
    signal.signal(signal.SIGINT, lambda *_: sys.exit(0))
    time.sleep(120)
"""


@pytest.fixture
def project(tmp_path):
    (tmp_path / "pulumi").write_text(f"#!{sys.executable} -S\n{CLI}")
    (tmp_path / "pulumi").chmod(0o700)
    return Project(write_project(tmp_path, dev=sample()))


def environ_of(project):
    return {"PATH": str(project.folder), "PULUMI_BACKEND_URL": project.folder.as_uri()}


@pytest.mark.parametrize("operation", ["up", "preview", "refresh", "destroy"])
def test_a_run_that_times_out_fails(project, operation):
    engine, settings = Engine(environ_of(project)), project.load("dev").settings
    runner = Runner(Backend(project, "dev", engine), engine, Observer(), RunOptions(timeout_seconds=1))
    match operation:
        case "up" | "preview":
            [layer] = runner.deploy({DEV: []}, lambda *_: None, settings, planning=operation == "preview")
        case "refresh":
            [layer] = runner.compare([DEV], refresh=True)
        case _:
            [layer] = runner.destroy([DEV])
    assert (layer.result, layer.error) == (Result.FAILED, "It timed out after 1 s.")


def test_sigterm_outside_a_run_lets_the_short_command_end_and_fails(project):
    command = [sys.executable, "-m", "ranchstack", "destroy", "dev", "--yes", "--json"]
    process = subprocess.Popen(command, cwd=project.folder, env=environ_of(project), stdout=subprocess.PIPE)
    while process.poll() is None and not (project.folder / "began").exists():
        time.sleep(0.02)
    process.send_signal(signal.SIGTERM)
    report = json.loads(process.communicate()[0])
    assert (process.returncode, report["ok"]) == (1, False)
    assert report["problems"] == [{"setting": "", "message": "The run was interrupted."}]
    assert (project.folder / "ended").exists()


@pytest.mark.parametrize("ending", [Result.FAILED, Result.SKIPPED])
def test_drift_fails_if_its_second_preview_is_stopped(ending):
    def compare(stacks, *, refresh):
        if refresh:
            return [LayerReport(DEV, Result.SUCCEEDED, [Step("update", "type", "rancher.rancher", "urn")])]
        return [LayerReport(DEV, ending, error="The run was interrupted.")]

    report = Report("dev", "drift", drifted(SimpleNamespace(compare=compare), [DEV]))
    assert (report.status, report.layers[0].steps) == (1, [])


def backend_with(**deployment):
    return SimpleNamespace(export=lambda stack: {"deployment": {"resources": [], **deployment}})


KEPT = [
    {"urn": "root"},
    {"urn": "aws", "parent": "root"},
    {"urn": "key", "parent": "root", "provider": "aws::id"},
    {"urn": "bucket", "parent": "root", "protect": True, "propertyDependencies": {"a": None, "b": ["key"]}},
]


def test_a_destroy_may_keep_what_is_protected_and_all_that_it_needs_but_nothing_else():
    require_destroyed(backend_with(resources=KEPT), DEV, keeping_protected=True)
    with pytest.raises(EngineError, match=r"still has 1 resources \(user\)"):
        require_destroyed(
            backend_with(resources=[*KEPT, {"urn": "user", "parent": "root"}]), DEV, keeping_protected=True
        )
    with pytest.raises(EngineError, match=r"still has 4 resources \(bucket, key, aws, root\)"):
        require_destroyed(backend_with(resources=KEPT), DEV, keeping_protected=False)


def test_a_destroy_fails_if_a_killed_run_was_creating_something():
    backend = backend_with(pending_operations=[{"type": "creating", "resource": {"urn": "cluster.aks"}}])
    with pytest.raises(EngineError, match=r"left cluster\.aks half done.*ranchstack recover dev"):
        require_destroyed(backend, DEV, keeping_protected=False)
