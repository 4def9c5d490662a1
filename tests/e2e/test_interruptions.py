"""The engine exits with 0 when it is cancelled among its deletions. That must not count as success."""

import json
import signal

import psutil
import pytest

from ranchstack.automation import Observer, Project, Result, RunOptions
from ranchstack.automation.pulumi_cli.backend import Backend
from ranchstack.automation.pulumi_cli.engine import Engine
from ranchstack.automation.runner import Runner
from ranchstack.program.stacks import StackId
from tests.support.bare_engine import BareEngine
from tests.support.settings import sample

# Enough for the deletions to last many times as long as a signal takes to arrive.
LINKS = [f"link-{number}" for number in range(600)]


@pytest.fixture
def project(tmp_path):
    project = BareEngine(tmp_path, program="", dev=sample())
    project.store("dev", LINKS, {"word": "deployed"})
    return project


def destroy_until_signal(project, send):
    process = project.start("destroy", "dev", "--yes", "--json")
    assert any("deleted link-" in line for line in process.stderr)
    send(psutil.Process(process.pid))
    stdout, _ = process.communicate(timeout=600)
    [layer] = json.loads(stdout)["layers"]
    assert len(project.resources("dev")) > 1
    assert (layer["result"], process.returncode) == ("failed", 1)
    return layer["error"]


def test_a_destroy_that_gets_sigterm_fails(project):
    assert destroy_until_signal(project, lambda command: command.terminate()) == "The run was interrupted."
    [layer] = project.cli("status", "dev", status=3)["environments"][0]["layers"]
    assert layer["lastResult"] == "failed"


def test_a_destroy_whose_engine_someone_else_cancels_fails_on_what_is_left_in_the_state(project):
    error = destroy_until_signal(project, lambda command: command.children()[0].send_signal(signal.SIGINT))
    assert f"the state still has {len(project.resources('dev'))} resources" in error


def test_an_up_that_is_interrupted_among_its_deletions_fails(project):
    engine, ours = Engine(project.environ), Project(project.folder)

    class Interrupter(Observer):
        def progressed(self, stack, message):
            if message.startswith("deleted"):
                engine.interrupt()

    runner = Runner(Backend(ours, "dev", engine), engine, Interrupter(), RunOptions())
    [layer] = runner.deploy({StackId("dev"): []}, lambda *_: None, ours.load("dev").settings, planning=False)
    assert len(project.resources("dev")) > 1
    assert (layer.result, layer.error) == (Result.FAILED, "The run was interrupted.")
