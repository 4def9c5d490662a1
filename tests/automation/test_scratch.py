from types import SimpleNamespace

import pytest

from ranchstack.automation import Project, Refused
from ranchstack.automation.scratch import Scratch
from ranchstack.program.stacks import StackId
from tests.support.settings import sample, write_project


def test_a_missing_stack_with_esc_environments_must_be_created_first_under_any_key(tmp_path):
    project, stack = Project(write_project(tmp_path, prod=sample("prod"))), StackId("prod", "cluster")
    scratch = Scratch(SimpleNamespace(uses_cloud_key=False), {}, tmp_path)
    scratch.require_previewable(stack, project)
    file = project.settings_file("prod")
    file.write_text(f"environment: [aws]\n{file.read_text()}")
    with pytest.raises(Refused, match="create-stacks prod"):
        scratch.require_previewable(stack, project)
