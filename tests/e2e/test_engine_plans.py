"""Saved plans are applied by the real engine, for a program that needs no provider."""

import json

import pytest

from ranchstack.automation import Project
from ranchstack.program.digests import settings_digest
from ranchstack.program.stacks import StackId
from tests.support.bare_engine import BareEngine
from tests.support.settings import sample

PROGRAM = """\
import pulumi

pulumi.ComponentResource("test:index:Link", "link", None, pulumi.ResourceOptions(protect={protect}))
for name in {outputs}:
    pulumi.export(name, "a value")
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    settings = sample("dev", backups=None, downstream=None, gitops=None)
    return BareEngine(tmp_path_factory.mktemp("plans"), dev=settings)


def write(project, *, protect, outputs):
    (project.folder / "__main__.py").write_text(PROGRAM.format(protect=protect, outputs=outputs))


def save_format_1(project, steps):
    """Save a plan as 0.2.0 did, with the engine's own."""
    project.cli("create-stacks", "dev")
    project.pulumi("preview", "--stack", "dev", "--save-plan", "engine.json")
    stacks = {"dev": {"steps": steps, "plan": json.loads((project.folder / "engine.json").read_text())}}
    settings = settings_digest(Project(project.folder).load("dev"), StackId("dev"))
    saved = {"format": 1, "environment": "dev", "settings": settings, "stacks": stacks}
    (project.folder / "plan.json").write_text(json.dumps(saved))


def test_a_plan_of_format_1_holds_a_run_to_its_values_and_not_to_its_outputs(project):
    write(project, protect=False, outputs=["old", "planned"])
    save_format_1(project, ["create link"])
    write(project, protect=True, outputs=["old", "planned"])
    [layer] = project.cli("up", "dev", "--yes", "--plan", "plan.json", status=1)["layers"]
    assert "protect changed" in layer["error"]

    write(project, protect=False, outputs=["new"])
    [layer] = project.cli("up", "dev", "--yes", "--plan", "plan.json")["layers"]
    assert (layer["changes"], project.resources("dev")[0]["outputs"].keys()) == ({"create": 1}, {"new"})


def test_the_engine_refuses_a_deletion_that_no_preview_showed(project):
    program = 'import pulumi; pulumi.runtime.is_dry_run() and pulumi.ComponentResource("test:index:Link", "link")'
    (project.folder / "__main__.py").write_text(program)
    project.cli("preview", "dev", "--save-plan", "plan.json")
    [layer] = project.cli("up", "dev", "--yes", "--plan", "plan.json", status=1)["layers"]
    assert "delete is not allowed by the plan" in layer["error"]
    assert project.resources("dev")[-1]["urn"].endswith("::link")


def test_a_change_of_protection_alone_is_a_step(project):
    write(project, protect=True, outputs=["old", "new"])
    [layer] = project.cli("preview", "dev")["layers"]
    assert [(step["operation"], step["name"], step["diffs"]) for step in layer["steps"]] == [
        ("protect", "link", [{"path": "protect", "old": False, "new": True}])
    ]


@pytest.mark.long
def test_the_program_renews_by_the_time_at_which_the_plan_was_saved(project):
    program = """\
import types, pulumi
from ranchstack.program import renewals

wiring = types.SimpleNamespace(previous=types.SimpleNamespace(values={}))
pulumi.export("dueBy", renewals.issued(wiring, "rancher.api-token", "a:b").due_by.isoformat())
"""
    (project.folder / "__main__.py").write_text(program)
    project.cli("preview", "dev", "--save-plan", "plan.json")
    project.cli("up", "dev", "--yes", "--plan", "plan.json")
    saved = json.loads((project.folder / "plan.json").read_text())
    assert project.resources("dev")[0]["outputs"] == {"dueBy": saved["time"]}
