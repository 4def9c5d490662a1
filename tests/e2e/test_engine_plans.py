"""Saved plans are applied by the real engine, for a program that needs no provider."""

import json

import pytest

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


def apply_plan_of_other_release(project, *, planned, exported):
    """Save a plan as 0.2.0 did, apply it with a program that exports other outputs, and return the changes."""
    write(project, protect=False, outputs=planned)
    project.cli("preview", "dev", "--save-plan", "plan.json")
    saved = json.loads((project.folder / "plan.json").read_text())
    as_released = {key: saved[key] for key in ("format", "environment", "settings", "stacks")}
    (project.folder / "plan.json").write_text(json.dumps(as_released))
    write(project, protect=False, outputs=exported)
    [layer] = project.cli("up", "dev", "--yes", "--plan", "plan.json")["layers"]
    assert project.resources("dev")[0]["outputs"].keys() == set(exported)
    return layer["changes"]


def test_a_plan_applies_although_the_program_now_exports_other_outputs(project):
    first = apply_plan_of_other_release(project, planned=["old", "planned"], exported=["old", "stored"])
    assert first == {"create": 1}
    assert apply_plan_of_other_release(project, planned=["old", "stored"], exported=["old", "new"]) == {}


def test_a_change_of_protection_alone_is_a_step(project):
    write(project, protect=True, outputs=["old", "new"])
    [layer] = project.cli("preview", "dev")["layers"]
    assert [(step["operation"], step["name"], step["diffs"]) for step in layer["steps"]] == [
        ("protect", "link", [{"path": "protect", "old": False, "new": True}])
    ]
