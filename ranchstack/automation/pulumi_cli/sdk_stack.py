"""The SDK's `Stack`, without the extra commands that it starts around each run."""

from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path

from pulumi import automation
from pulumi.automation._stack import StackInitMode


def open_stack(name: str, folder: Path, environ: Mapping[str, str], cli: automation.PulumiCommand) -> automation.Stack:
    """Return a handle on an existing stack. This starts no command."""
    workspace = _Workspace(work_dir=str(folder), env_vars=environ, pulumi_command=cli)
    return _Stack(name, workspace, StackInitMode.SELECT)


class _Workspace(automation.LocalWorkspace):
    def select_stack(self, stack_name: str) -> None:
        """Every command names its stack. Selecting one would change the user's own current stack."""


class _Stack(automation.Stack):
    """After each run the SDK starts three more commands, for outputs and a summary that the events gave already."""

    def outputs(self) -> automation.OutputMap:
        return {}

    def info(self, show_secrets: bool = True) -> automation.UpdateSummary:
        return automation.UpdateSummary("update", datetime.now(UTC), "", {}, {}, "succeeded")
