"""An unexpected error is one line, and the debug switch adds the traceback and the Pulumi commands."""

import json
import os
import subprocess
import sys

import pytest

WITH_A_BUG = """\
from ranchstack import automation
from ranchstack.cli import main
from ranchstack.program.config import schema

def bug(*args, **kwargs):
    password = "local-" + "secret"
    raise LookupError("first line\\nsecond line")

automation.check = schema.file_schema = bug
main()
"""


def run(*args, program=("-c", WITH_A_BUG), **variables):
    environ = {name: value for name, value in os.environ.items() if name != "RANCHSTACK_DEBUG"} | variables
    return subprocess.run([sys.executable, *program, *args], env=environ, capture_output=True, text=True)


@pytest.mark.parametrize("command", [["check", "dev"], ["schema"]])
def test_an_unexpected_error_is_one_line_that_names_the_switch(command):
    done = run(*command)
    [line] = done.stderr.splitlines()
    assert (done.returncode, done.stdout) == (1, "")
    assert "LookupError: first line" in line and "--debug" in line


@pytest.mark.parametrize(("flags", "variables"), [(["--debug"], {}), ([], {"RANCHSTACK_DEBUG": "1"})])
def test_the_switch_adds_the_traceback_without_variables_and_leaves_json_intact(flags, variables):
    done = run(*flags, "check", "dev", "--json", **variables)
    assert (done.returncode, json.loads(done.stdout)["ok"]) == (1, False)
    assert "Traceback" in done.stderr and "in bug" in done.stderr
    assert "local-secret" not in done.stderr
