"""On Pulumi Cloud, `up` tells the program whether its reference to its own stack may come back empty."""

import json
from pathlib import Path

import pytest
from pulumi.automation import CommandResult
from semver import VersionInfo

from ranchstack.automation import Observer, Project, RunOptions
from ranchstack.automation.pulumi_cli.backend import Backend
from ranchstack.automation.pulumi_cli.engine import Engine
from ranchstack.automation.runner import Runner
from ranchstack.program import request
from ranchstack.program.stacks import StackId
from tests.support.settings import sample, write_project

CLUSTER = StackId("staging", "cluster")


class Recording(Engine):
    """It starts no process, and records the variables of an `up`."""

    version = VersionInfo(3, 125)

    def run(self, args, cwd, additional_env, on_output=None, on_error=None):
        if args[0] == "up":
            self.variables = dict(additional_env)
            last_event = json.dumps({"sequence": 0, "timestamp": 0, "cancelEvent": {}})
            Path(args[args.index("--event-log") + 1]).write_text(f"{last_event}\n")
        root = {"type": "pulumi:pulumi:Stack", "outputs": self.outputs}
        return CommandResult(json.dumps({"deployment": {"resources": [root]}}), "", 0)


@pytest.mark.parametrize(("outputs", "told"), [({"kubeconfig": "text"}, True), ({}, False)])
def test_the_program_is_told_only_of_outputs_that_the_state_has(tmp_path, outputs, told):
    project = Project(write_project(tmp_path, staging=sample("staging")))
    (tmp_path / "pulumi").touch(0o700)
    engine = Recording({"PATH": str(tmp_path), "PULUMI_BACKEND_URL": "https://pulumi.example.com"})
    engine.outputs = outputs
    runner = Runner(Backend(project, "staging", engine), engine, Observer(), RunOptions())
    runner.deploy({CLUSTER: []}, lambda *_: None, project.load("staging").settings, planning=False)
    assert (request.with_outputs(CLUSTER).items() <= engine.variables.items()) is told
