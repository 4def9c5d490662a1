"""Native Windows is refused by name, before anything is imported that might fail there."""

import subprocess
import sys

import pytest

from ranchstack.automation import Deployment, Project, Refused
from tests.support.settings import ROOT

# Importing any of these now fails.
ON_WINDOWS = """\
import runpy, sys
sys.platform = "win32"
sys.modules.update(dict.fromkeys(["fcntl", "pwd", "termios", "pulumi", "typer"]))
"""


@pytest.mark.parametrize(
    "start",
    ["runpy.run_module('ranchstack')", "from ranchstack.cli import main; main()", "runpy.run_path('__main__.py')"],
    ids=["python-m", "command", "program"],
)
def test_windows_is_told_to_use_wsl(start):
    done = subprocess.run([sys.executable, "-c", ON_WINDOWS + start], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 2
    assert done.stderr.startswith("ranchstack does not run on native Windows") and "WSL" in done.stderr


def test_the_python_api_refuses_it_too(monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(Refused, match=r"native Windows.*WSL"):
        patch.setattr(sys, "platform", "win32")
        Deployment(Project(ROOT), "dev", environ={})
