"""These tests check what the commands write to a file backend, and under which passphrase."""

import json
import re
import subprocess

import pytest

from tests.support.bare_engine import BareEngine
from tests.support.settings import ROOT, sample

# Like ours, it reads its own stack, the one before it, and for an upgrade the one after it. It needs no provider.
PROGRAM = """\
import os
import pulumi
from ranchstack.program.stacks import StackId
from ranchstack.program.references import StackOutputs

async def main():
    stack = StackId.parse(pulumi.get_stack())
    await StackOutputs.read(stack)
    seen = {}
    if stack.layer == "rancher":
        seen = (await StackOutputs.read(StackId("staging", "cluster"))).values
    elif os.environ.get("UPGRADING"):
        await StackOutputs.read(StackId("staging", "rancher"))
    pulumi.ComponentResource("test:index:Link", f"saw-{seen.get('word', 'nothing')}")
    pulumi.export("word", pulumi.Output.secret(stack.layer))

pulumi.run(main)
"""
SPLIT = sample("staging", promoteFrom=None, backups=None, downstream=None, gitops=None)


def everything_in(folder):
    """Return each entry's time of change. That of a folder shows a lock that came and went."""
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


def steps(report):
    """Return the steps without those of the offline graph, which knows our program and not this one."""
    return {
        one["stack"]: [f"{step['operation']} {step['name']}" for step in one["steps"] if not step["offline"]]
        for one in report["layers"]
    }


class TestPreviews:
    @pytest.fixture(scope="class")
    @classmethod
    def project(cls, tmp_path_factory):
        project = BareEngine(tmp_path_factory.mktemp("previews"), PROGRAM, staging=SPLIT)
        project.pulumi("stack", "ls")  # as `pulumi login` does, this writes the backend's metadata
        return project

    def test_a_first_preview_creates_no_stack_and_up_applies_its_plan(self, project):
        before = everything_in(project.backend)
        report = project.cli("preview", "staging", "--save-plan", "plan.json")
        assert steps(report) == {"staging.cluster": ["create saw-nothing"], "staging.rancher": []}
        assert everything_in(project.backend) == before

        applied = project.cli("up", "staging", "--yes", "--plan", "plan.json", status=3)
        assert steps(applied) == steps(report)

    def test_new_and_removed_layers_are_previewed_and_drift_is_checked_with_nothing_written(self, project):
        project.pulumi("stack", "rm", "staging.rancher", "--yes", "--preserve-config")
        project.store("staging.gitops.local", ["flux"])
        (project.folder / "Pulumi.staging.gitops.local.yaml").unlink()
        before = everything_in(project.backend)
        project.environ["UPGRADING"] = "yes"
        assert steps(project.cli("preview", "staging", "--refresh")) == {
            "staging.gitops.local": ["delete flux"],
            "staging.cluster": [],
            "staging.rancher": ["create saw-cluster"],
        }
        assert everything_in(project.backend) == before

        del project.environ["UPGRADING"]
        project.cli("drift", "staging")
        assert everything_in(project.backend) == before


class TestEmptyPassphrase:
    @pytest.fixture
    def project(self, tmp_path):
        project = BareEngine(tmp_path, dev=sample(), staging=SPLIT)
        project.environ["PULUMI_CONFIG_PASSPHRASE"] = ""
        return project

    def test_the_commands_create_no_stack_under_it(self, project):
        [problem] = project.cli("up", "staging", "--yes", status=2)["problems"]
        assert problem["setting"] == "PULUMI_CONFIG_PASSPHRASE"
        assert "staging.cluster, staging.rancher" in problem["message"]
        assert json.loads(project.pulumi("stack", "ls", "--json")) == []
        assert "encryptionsalt" not in (project.folder / "Pulumi.staging.yaml").read_text()

    def test_plain_pulumi_deploys_nothing_under_it(self, project):
        project.pulumi("stack", "init", "dev")
        printed = project.pulumi("up", "--yes", "--skip-preview", succeeds=False)
        assert "PULUMI_CONFIG_PASSPHRASE: is empty" in printed
        assert {one["type"].partition(":")[0] for one in project.resources("dev")} == {"pulumi"}

    @pytest.mark.long
    def test_what_is_stored_under_it_decrypts_with_a_warning_and_the_steps_in_the_docs_change_it(self, project):
        (project.folder / "__main__.py").write_text(PROGRAM)
        stacks = ["staging.cluster", "staging.rancher"]
        for stack in stacks:
            (project.folder / f"Pulumi.{stack}.yaml").symlink_to("Pulumi.staging.yaml")
            project.pulumi("stack", "init", stack)
        project.pulumi("config", "set", "--secret", "ranchstack:adminPassword", "a long password")
        for stack in stacks:
            project.pulumi("up", "--yes", "--skip-preview", "--stack", stack)
        [warning] = project.cli("preview", "staging", "--layer", "cluster")["layers"][0]["warnings"]
        assert "Changing the passphrase" in warning

        docs = (ROOT / "docs" / "state.md").read_text()
        script = re.search(r"## Changing the passphrase.*?```sh\n(.*?)```", docs, re.DOTALL)[1]
        given = {"ENV": "staging", "STACKS": " ".join(stacks), "NEW": "a new one"}
        subprocess.run(["sh", "-ec", script], cwd=project.folder, env=project.environ | given, check=True)

        assert "incorrect passphrase" in str(project.cli("output", "staging", "--show-secrets", status=1))
        project.environ["PULUMI_CONFIG_PASSPHRASE"] = given["NEW"]
        for layer in ("cluster", "rancher"):
            assert project.cli("output", "staging", "--layer", layer, "--show-secrets") == {"word": layer}
        assert project.pulumi("config", "get", "ranchstack:adminPassword", "-s", stacks[1]) == "a long password\n"
