import subprocess
import sys

import pytest

from ranchstack.automation import Refused
from ranchstack.automation.engine import Engine
from ranchstack.program import interpreter


def engine_of(version, folder):
    """A CLI that notes each command, and knows its version."""
    (folder / "pulumi").write_text(f'#!/bin/sh\nshift\necho "$*" >> "$NOTES"\necho v{version}\n')
    (folder / "pulumi").chmod(0o700)
    return Engine({"PATH": str(folder), "NOTES": str(folder / "notes")})


@pytest.mark.parametrize("command", ["up --stack a", "destroy --stack a", "stack init a", "stack import", "cancel"])
def test_an_old_engine_changes_nothing(tmp_path, command):
    with pytest.raises(Refused, match=r"version 3\.124\.0 is older than 3\.125"):
        engine_of("3.124.0", tmp_path).run(command.split(), ".", {})
    assert (tmp_path / "notes").read_text() == "version\n"


def test_the_version_is_asked_once_and_not_for_a_read(tmp_path):
    engine = engine_of("3.125.0", tmp_path)
    for command in ("stack ls", "stack init a", "stack init b"):
        engine.run(command.split(), ".", {})
    assert (tmp_path / "notes").read_text().splitlines() == ["stack ls", "version", "stack init a", "stack init b"]


@pytest.mark.parametrize(
    ("args", "printed"),
    [
        (["-m", "pip", "list", "-v", "--format", "json"], "[]"),
        (["-c", "import sys; print(sys.executable, sys.argv[1])", "two words"], f"{sys.executable} two words"),
    ],
    ids=["no-packages", "this-python"],
)
def test_the_python_that_the_engine_is_given(args, printed):
    environ = interpreter.for_the_engine()
    assert subprocess.check_output([environ["PULUMI_PYTHON_CMD"], *args], env=environ, text=True).strip() == printed
