import signal
import subprocess
import sys
import threading
import time

import pytest
from pulumi.automation import CommandError

from ranchstack.automation import Project, Refused
from ranchstack.automation.pulumi_cli.backend import Backend
from ranchstack.automation.pulumi_cli.engine import Engine
from ranchstack.program import interpreter
from ranchstack.program.stacks import StackId
from tests.support.settings import sample, write_project


def engine_of(version, folder):
    """Return an engine whose CLI records each command and prints this version."""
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


def test_no_other_stack_is_created_until_the_first_has_written_the_key(tmp_path):
    engine = engine_of("3.125.0", tmp_path)
    script = (
        '[ "$2" = version ] && echo v3.125.0 && exit\n[ -e key ] || { echo "$4" >> wrote; /bin/sleep 0.2; : > key; }'
    )
    (tmp_path / "pulumi").write_text(f'#!/bin/sh\n{script}\n: > "$4.created"\n')
    write_project(tmp_path, staging=sample("staging"))
    stacks = [StackId("staging", layer) for layer in ("backups", "cluster", "rancher")]
    Backend(Project(tmp_path), "staging", engine).create_all(stacks)
    assert (tmp_path / "wrote").read_text() == "staging.backups\n"
    assert {path.stem for path in tmp_path.glob("*.created")} == set(map(str, stacks))


def test_each_command_is_logged_for_debugging_without_its_variables(tmp_path, caplog):
    with caplog.at_level("DEBUG", logger="ranchstack"):
        engine_of("3.125.0", tmp_path).run(["stack", "ls"], ".", {"PULUMI_CONFIG_PASSPHRASE": "hunter2"})
    assert caplog.messages == ["Running in .: pulumi stack ls"]


def test_a_deadline_that_passes_before_the_engine_starts_keeps_it_from_starting(tmp_path):
    engine, before = engine_of("3.125.0", tmp_path), set(threading.enumerate())
    with engine.stopped_at(time.monotonic(), "a"):
        for timer in set(threading.enumerate()) - before:
            timer.join()
        with pytest.raises(CommandError):
            engine.run(["up", "--stack", "a"], ".", {})
    engine.run(["destroy", "--stack", "a"], ".", {})
    assert (tmp_path / "notes").read_text().splitlines() == ["version", "destroy --stack a"]


def test_the_engine_of_a_background_job_does_not_ignore_sigint(tmp_path):
    usual = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        engine = engine_of("3.125.0", tmp_path)
        (tmp_path / "pulumi").write_text("#!/bin/sh\nkill -INT $$\n")
        with pytest.raises(CommandError, match="code: -2"):
            engine.run(["stack", "ls"], ".", {})
    finally:
        signal.signal(signal.SIGINT, usual)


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
